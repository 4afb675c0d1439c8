"""`bsdetector calibrate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bsdetector.cli.checks import Complaints, check_output, need_extra
from bsdetector.cli.display import decimal, note, percent, say, show_table
from bsdetector.cli.options import AsJson, Sampled, Sources, flag, output_flag, with_settings
from bsdetector.errors import BsdetectorError
from bsdetector.settings import Settings
from bsdetector_schemas import Method

if TYPE_CHECKING:
    from bsdetector.evaluation.calibrate import CalibrationFit


@with_settings("encoding", "kafka_bootstrap")
def calibrate(
    settings: Settings,
    sources: Sources,
    output: Annotated[Path, output_flag("The calibration file.")] = Path("calibration.json"),
    max_error: Annotated[float, flag("SHARE", "The share of unflagged answers that may be wrong.")] = 0.05,
    confidence_level: Annotated[float, flag("SHARE", "How sure the guarantee is.")] = 0.95,
    no_guarantee: Annotated[bool, Option("--no-guarantee", help="Set no threshold.")] = False,
    fit_weights: Annotated[bool, Option("--fit-weights", help="Try weights for the signals.")] = False,
    sampled: Sampled = False,
    signals: Annotated[str | None, flag("A,B", "Keep the results with these signals.")] = None,
    method: Annotated[Method | None, flag("plus|paper", "Keep the results of one method.")] = None,
    as_json: AsJson = False,
) -> None:
    """Fit probabilities, and a threshold with a guarantee, to labelled results.

    By default, it takes the results with the most common signals.
    A target that the labels do not support is refused, and nothing is written.
    """
    need_extra("calibrate")
    from bsdetector.cli.sources import open_results
    from bsdetector.evaluation import calibrate as fitting
    from bsdetector.evaluation.examples import pick_examples
    from bsdetector.evaluation.files import write_whole

    for name, share in (("--max-error", max_error), ("--confidence-level", confidence_level)):
        if not 1e-6 <= share <= 1 - 1e-6:
            raise BsdetectorError(f"{name} must be a share between 0 and 1, such as 0.05 for 5%")
    check_output(output, sources.paths, "a calibration", b'"points"')
    complaints, names = Complaints(), (signals or "").replace(",", " ").split()
    with open_results(sources, settings, complaints) as store:
        complaints.exit_if_any()  # A guarantee must not rest on whichever labels happened to be readable.
        examples = pick_examples(store, settings, note, method=method, signals=names, sampled=sampled)

    target = None if no_guarantee else fitting.ErrorTarget(max_error, confidence_level)
    fitted = calibration, quality, search = fitting.calibrate(examples, target, fit_weights=fit_weights)
    write_whole(output, calibration.model_dump_json(indent=2) + "\n")
    if as_json:
        figures = {"cross_validated": quality._asdict(), "weights_tried": search and search._asdict()}
        print(json.dumps(calibration.model_dump() | figures, indent=2))
    else:
        _show(fitted)
    if fit_weights and not search:
        note("The results have one signal, so there are no weights to fit")
    note(f"Wrote {output}. To use it, set BSDETECTOR_CALIBRATION={output}")


def _show(fitted: "CalibrationFit") -> None:
    calibration, quality, search = fitted
    signals = f", from {' and '.join(calibration.signals)}" if calibration.signals else ""
    say(f"{calibration.examples:,} labelled results of method {calibration.method}{signals}", "bold")
    if search:
        weights = ", ".join(f"{name} {weight:g}" for name, weight in search.weights.items())
        say(
            f"Fitted weights ({weights}) are {'' if search.kept else 'not '}kept: their cross-validated "
            f"AUROC is {search.auroc:.3f}, against {search.default_auroc:.3f} by default."
        )
    rows = [
        ["calibrated", decimal(quality.calibration_error), decimal(quality.brier)],
        ["raw confidence", decimal(quality.raw_calibration_error), decimal(quality.raw_brier)],
        ["base rate", "-", decimal(quality.base_rate_brier)],
    ]
    show_table(["cross-validated", "calibration error", "Brier score"], rows)
    if guarantee := calibration.guarantee:
        say(
            f"Threshold {guarantee.threshold:g}: at most {guarantee.max_error * 100:g}% of unflagged answers "
            f"are wrong, with {guarantee.confidence_level * 100:g}% confidence. "
            f"It leaves {percent(guarantee.coverage)} of these answers unflagged."
        )
