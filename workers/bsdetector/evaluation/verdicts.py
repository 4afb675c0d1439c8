"""The verdicts on a case's doubted claims. Each is saved by its claim, so another band reuses it."""

from bsdetector.evaluation.cases import Case
from bsdetector.evaluation.journal import Journal, digest
from bsdetector.evaluation.sampling import MeteredLlm
from bsdetector.pipeline.protocols import Down
from bsdetector.pipeline.verifier import amended, verify
from bsdetector.settings import Settings
from bsdetector_schemas import ScoredEvent, Usage

_PURPOSE = "verify"


def with_saved_verdicts(event: ScoredEvent, case: Case, settings: Settings) -> ScoredEvent:
    """The event as the sampler would send it back. If a claim was never asked about, the case notes it."""
    saved, keys = case.extras.verdicts, _keys(event, case, settings)
    case.unverified = None if saved.keys() >= set(keys.values()) else event
    verdicts = {position: saved[key] for position, key in keys.items() if saved.get(key)}
    usage, failure = case.extras.usage.get(_PURPOSE, Usage()), case.unverified and "no reply is saved"
    return amended(event, usage, verdicts=verdicts, model=_model(case, settings), failure=failure)


async def collect_verdicts(case: Case, llm: MeteredLlm, settings: Settings, journal: Journal) -> None:
    """Makes the case's one call, and saves the reply. Raises `Down` in an outage."""
    assert case.unverified
    event, failure = await verify(case.unverified, llm, settings)
    if isinstance(failure, Down):
        raise failure
    if event.verification and not failure:
        verdicts, extras = event.verification.verdicts, case.extras
        extras.verdicts |= {key: verdicts.get(place) for place, key in _keys(event, case, settings).items()}
        extras.usage[_PURPOSE] = llm.usage
        journal.add(case.entry())


def _keys(event: ScoredEvent, case: Case, settings: Settings) -> dict[int, str]:
    assert event.verification
    asked, claims = digest(_model(case, settings), event.evidence.passages), event.verification.claims
    return {position: digest(asked, claims[position].text) for position in event.verification.doubted}


def _model(case: Case, settings: Settings) -> str | None:
    return case.plan(settings).verify_model or case.asked_model
