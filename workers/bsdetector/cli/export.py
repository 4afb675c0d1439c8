"""`bsdetector export`."""

from pathlib import Path
from typing import Annotated

from typer import Context

from bsdetector.cli.display import note, status
from bsdetector.cli.options import output_flag, with_settings
from bsdetector.errors import BsdetectorError
from bsdetector.settings import Settings


@with_settings("nli_model", "checker_model", "nli_precision")
def export(
    settings: Settings,
    context: Context,
    output: Annotated[Path | None, output_flag("The folder; by default, one in the cache.", "DIR")] = None,
) -> None:
    """Export the NLI model and the checker to ONNX, for machines with no network.

    It checks each against its original, and prints the folder.
    With --checker-model and no --nli-model, it exports the checker alone.
    """
    from bsdetector.runners.models import exported
    from nli_onnx.manifest import CHECKER_FOLDER

    nli_model, checker_model = context.params["nli_model"], context.params["checker_model"]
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
