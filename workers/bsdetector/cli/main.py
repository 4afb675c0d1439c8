"""The entry point. Each command imports what it needs when it runs, so that `--help` is quick."""

import logging
import os
import sys
import warnings
from typing import Annotated

import typer

from bsdetector import __version__
from bsdetector.cli.calibrate import calibrate
from bsdetector.cli.demo import demo, kafka
from bsdetector.cli.display import note
from bsdetector.cli.evaluate import evaluate
from bsdetector.cli.export import export
from bsdetector.cli.judge import judge
from bsdetector.cli.report import report
from bsdetector.cli.score import score
from bsdetector.cli.services import serve, worker
from bsdetector.cli.topics import replay, send, watch
from bsdetector.errors import BsdetectorError

app = typer.Typer(
    name="bsdetector",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_WITH_NO_BROKER = demo, score, evaluate, report, calibrate, judge, serve
for command in (*_WITH_NO_BROKER, worker, kafka, send, watch, replay, export):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"bsdetector {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Confidence scores and alerts for LLM responses.

    Settings are BSDETECTOR_* variables or a .env file, and flags override them.
    """


def main() -> None:
    """Run the command. An error that the user can put right is one line, with no traceback."""
    # Commands report failures themselves; only a worker turns logging on.
    logging.getLogger().addHandler(logging.NullHandler())
    warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
    try:
        app()
    except BsdetectorError as error:
        note(f"error: {error}")
        sys.exit(1)
    except OSError as error:
        note(f"error: {error}")
        # Python would otherwise try the unwritten output again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
