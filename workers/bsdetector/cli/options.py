"""Flags that several commands share. Each overrides the setting of the same name."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

File = Annotated[
    Path, Argument(help="JSON Lines, a JSON array, CSV or TSV; - for standard input.", metavar="FILE")
]
Bootstrap = Annotated[
    str | None,
    Option("--bootstrap", metavar="HOST:PORT", help="Kafka's address (BSDETECTOR_KAFKA_BOOTSTRAP)."),
]
Method = Annotated[str | None, Option("--method", metavar="plus|paper", help="How samples are compared.")]
Samples = Annotated[int | None, Option("--samples", metavar="K", help="Samples a response; 5 by default.")]
Reflections = Annotated[
    int | None, Option("--reflections", metavar="N", help="Reflections a response; 2 by default.")
]
Threshold = Annotated[float | None, Option("--threshold", metavar="T", help="Alert under this confidence.")]
CheckerModel = Annotated[
    str | None,
    Option(
        "--checker-model", metavar="NAME_OR_DIR", help="The checker's name, an adapter or an exported folder."
    ),
]
NliModel = Annotated[
    str | None,
    Option("--nli-model", metavar="NAME_OR_DIR", help="A Hugging Face name or an exported folder."),
]
Model = Annotated[
    str | None, Option("--model", metavar="NAME", help="The model to ask when a response names none.")
]
Embedded = Annotated[bool, Option("--embedded", help="Ask a small local model, only for trying things out.")]
BestAnswer = Annotated[
    bool, Option("--best-answer", help="Also look for a better answer; about 3 times the cost.")
]
Escalate = Annotated[bool, Option("--escalate", help="Ask the LLM only where the free signals leave doubt.")]
EarlyStop = Annotated[bool, Option("--early-stop", help="Stop sampling once the alert is settled.")]
