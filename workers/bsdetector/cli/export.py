"""`bsdetector export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from bsdetector.cli import options
from bsdetector.cli.display import note, status
from bsdetector.errors import BsdetectorError
from bsdetector.settings import load_settings


def export(
    nli_model: options.NliModel = None,
    checker_model: options.CheckerModel = None,
    precision: Annotated[
        str | None, Option(metavar="int8|fp16|fp32", help="By default int8 for the CPU, and fp16 for CUDA.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="The folder to write; by default, one in the cache."),
    ] = None,
) -> None:
    """Export the NLI model and the checker to ONNX, for machines with no network.

    It checks each against its original, and prints the folder.
    With --checker-model and no --nli-model, it exports the checker alone.
    """
    settings = load_settings(nli_model=nli_model, checker_model=checker_model, nli_precision=precision)
    from bsdetector.runners.models import exported
    from nli_onnx.manifest import CHECKER_FOLDER

    with status() as say:
        if checker_model and not nli_model:
            folder = exported("checker", checker_model, settings, say, output)
        else:
            folder = exported("nli", settings.nli_model, settings, say, output)
            try:
                exported("checker", settings.checker_model, settings, say, output and folder / CHECKER_FOLDER)
            except BsdetectorError as error:
                if checker_model or not nli_model:
                    raise
                note(f"Only the NLI model was exported, so claims cannot be checked: {error}")
    print(folder)
