"""`bsdetector calibrate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bsdetector.cli import labelled, options
from bsdetector.cli.display import note
from bsdetector.cli.labelled import say
from bsdetector.errors import BsdetectorError
from bsdetector.settings import load_settings

if TYPE_CHECKING:
    from bsdetector.evaluation.calibrate import Fitted


def calibrate(
    files: labelled.Results = None,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The calibration file.")] = Path(
        "calibration.json"
    ),
    max_error: Annotated[
        float, Option(metavar="SHARE", help="The share of unflagged answers that may be wrong.")
    ] = 0.05,
    confidence_level: Annotated[float, Option(metavar="SHARE", help="How sure the guarantee is.")] = 0.95,
    no_guarantee: Annotated[
        bool, Option("--no-guarantee", help="Fit only the probabilities, and set no threshold.")
    ] = False,
    fit_weights: Annotated[
        bool, Option("--fit-weights", help="Also fit the signals' weights, and keep them if they do better.")
    ] = False,
    labels: labelled.Labels = None,
    sampled: labelled.Sampled = False,
    only: labelled.Only = None,
    since: labelled.Since = None,
    until: labelled.Until = None,
    signals: Annotated[
        str | None,
        Option(metavar="A,B", help="Keep the results with these signals; the most common by default."),
    ] = None,
    method: Annotated[
        str | None, Option(metavar="plus|paper", help="Keep the results of one method.")
    ] = None,
    as_json: labelled.AsJson = False,
    encoding: labelled.LabelsEncoding = None,
    bootstrap: options.Bootstrap = None,
) -> None:
    """Fit probabilities, and a threshold with a guarantee, to labelled results.

    A target that the labels do not support is refused, and nothing is written.
    """
    labelled.need_extra("calibrate")
    from bsdetector.cli.sources import Sources
    from bsdetector.evaluation import calibrate as fitting
    from bsdetector.evaluation.examples import pick_examples
    from bsdetector.evaluation.files import write_whole

    for flag, share in (("--max-error", max_error), ("--confidence-level", confidence_level)):
        if not 1e-6 <= share <= 1 - 1e-6:
            raise BsdetectorError(f"{flag} must be a share between 0 and 1, such as 0.05 for 5%")
    settings = load_settings(method=method, encoding=encoding, kafka_bootstrap=bootstrap)
    labelled.check_output("-o", output, [*(files or ()), *(labels or ())])
    labelled.check_replaceable(output, b'"points"', "a calibration")
    complaints = labelled.Complaints()
    with Sources(files or [], labels or [], only or [], since, until).open(settings, complaints) as store:
        complaints.exit_if_any()  # A guarantee must not rest on whichever labels happened to be readable.
        names = signals.replace(",", " ").split() if signals else None
        chosen = settings.method if method else None
        examples = pick_examples(store, settings, note, method=chosen, signals=names, sampled=sampled)

    target = None if no_guarantee else fitting.Target(max_error, confidence_level)
    fitted = calibration, quality, choice = fitting.calibrate(examples, target, fit_weights=fit_weights)
    write_whole(output, calibration.model_dump_json(indent=2) + "\n")
    if as_json:
        figures = {"cross_validated": quality._asdict(), "weights_tried": choice and choice._asdict()}
        print(json.dumps(calibration.model_dump() | figures, indent=2))
    else:
        _show(fitted)
    if fit_weights and not choice:
        note("The results have one signal, so there are no weights to fit")
    note(f"Wrote {output}. To use it, set BSDETECTOR_CALIBRATION={output}")


def _show(fitted: "Fitted") -> None:
    calibration, quality, choice = fitted
    signals = f", from {' and '.join(calibration.signals)}" if calibration.signals else ""
    say(f"{calibration.examples:,} labelled results of method {calibration.method}{signals}", "bold")
    if choice:
        weights = ", ".join(f"{name} {weight:g}" for name, weight in choice.weights.items())
        say(
            f"Fitted weights ({weights}) are {'' if choice.kept else 'not '}kept: their cross-validated "
            f"AUROC is {choice.auroc:.3f}, against {choice.default_auroc:.3f} by default."
        )
    labelled.show_table(
        ["cross-validated", "calibration error", "Brier score"],
        [
            ["calibrated", f"{quality.calibration_error:.3f}", f"{quality.brier:.3f}"],
            ["raw confidence", f"{quality.raw_calibration_error:.3f}", f"{quality.raw_brier:.3f}"],
            ["base rate", "-", f"{quality.base_rate_brier:.3f}"],
        ],
    )
    if guarantee := calibration.guarantee:
        say(
            f"Threshold {guarantee.threshold:g}: at most {guarantee.max_error * 100:g}% of unflagged answers "
            f"are wrong, with {guarantee.confidence_level * 100:g}% confidence. "
            f"It leaves {labelled.percent(guarantee.coverage)} of these answers unflagged."
        )
