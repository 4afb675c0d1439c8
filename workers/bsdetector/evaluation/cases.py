"""The rows to evaluate, and the form in which their evidence is saved."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from bsdetector.evaluation.journal import Entry, Journal, Keys, is_entry
from bsdetector.evaluation.labels import Complain, Truth, ambiguous_labels, read_truth
from bsdetector.evaluation.sampling import plan_of
from bsdetector.inputs import FormatError, Row, read_row, read_rows
from bsdetector.pipeline.context import as_asked
from bsdetector.pipeline.prompts import PROMPT_VERSION
from bsdetector.settings import Settings
from bsdetector_schemas import Reflection, ResponseEvent, Usage

KIND = "evidence"


class Extras(BaseModel):
    """The evidence that a response event has no field for."""

    logprobs: list[float] | None = None
    """Of the response's tokens."""
    plain_samples: list[str] = []
    """Replies to the prompt as it was put, with no chain of thought."""
    candidate_reflections: dict[str, list[Reflection]] = {}
    short_answers: bool = False
    asked: dict[str, int] = {}
    """How many of each kind of reply were asked for. Those that proved unusable are not asked for again."""
    usage: dict[str, Usage] = {}
    """By purpose: `answers`, `scoring`, `baselines` and `best_answer`."""
    prompt_version: str | None = None


@dataclass
class Case:
    """One row, with all that is known about it. Collecting evidence adds to it."""

    key: str
    dataset: str
    event: ResponseEvent
    truth: Truth
    asked_model: str | None
    answered: bool
    """False for a bare question, until the model has answered it."""
    brings_samples: bool
    extras: Extras = field(default_factory=Extras)
    saved: bool = False
    free_alert: bool | None = None
    """Under escalation, the alert that the signals which need no LLM raised by themselves."""
    escalated: bool = False
    limits: dict[str, Any] = field(default_factory=dict)
    """The changes to its plan, if those signals settled it: no more replies than the row brings."""

    def entry(self) -> Entry:
        """A line of the evidence file. It is also a response event, with its labels."""
        return {
            **self.event.model_dump(mode="json", exclude_defaults=True),
            **self.truth.fields(),
            "key": self.key,
            "asked_model": self.asked_model,
            "dataset": self.dataset,
            "extras": self.extras.model_dump(mode="json", exclude_defaults=True),
        }


def read_cases(
    paths: Sequence[Path],
    settings: Settings,
    labels: Mapping[str, Truth],
    complain: Complain,
    *,
    short_answers: bool,
) -> list[Case]:
    """Every row that has a label of its own, or else one in `labels`, which outranks it.

    Each file is one data set; an evidence file keeps those that it has.
    """
    cases: list[Case] = []
    keys = Keys()
    for path, dataset in zip(paths, dataset_names(paths), strict=True):
        source = "standard input" if str(path) == "-" else str(path)
        latest: dict[tuple[str, str | None], Case] = {}
        for row in read_rows(path, settings.field_map, encoding=settings.encoding):
            saved = is_entry(row.data, KIND, source)
            found = (
                _saved(row, labels) if saved else _fresh(row, dataset, keys, settings, labels, short_answers)
            )
            for case in found:
                if isinstance(case, Case):
                    latest[case.key, case.asked_model] = case
                else:
                    complain(f"{source}, line {row.line}: {case}")
        cases += _one_model_a_dataset(list(latest.values()))
    if shared := _shared_ids(cases, labels):
        complain(ambiguous_labels(sorted(shared)))
    return [case for case in cases if case.event.id not in shared]


def _shared_ids(cases: Sequence[Case], labels: Mapping[str, Truth]) -> set[str]:
    """The ids of labels that would mark different responses. `gold` may mark any answer to one question."""
    marked: dict[str, set[str]] = defaultdict(set)
    for event in (case.event for case in cases if case.event.id in labels):
        answer = labels[event.id].correct is not None and (event.response, event.tool_calls)
        marked[event.id].add(repr((event.conversation, answer)))
    return {id for id, responses in marked.items() if len(responses) > 1}


def restore(case: Case, journal: Journal) -> Case:
    """The case with the evidence that the journal has for it. Its labels stay, so they can be corrected."""
    entry = journal.find(case.key, case.asked_model)
    saved = next(_saved(Row(0, entry), {})) if entry else None
    if not isinstance(saved, Case):
        return case
    if case.extras.asked and saved.event.samples[: len(case.event.samples)] != case.event.samples:
        return case  # It comes from the evidence file of another run.
    event = saved.event.model_copy(update={"labels": case.event.labels, "context": case.event.context})
    return replace(
        case, event=event, extras=saved.extras, asked_model=saved.asked_model, answered=True, saved=True
    )


def _fresh(
    row: Row, dataset: str, keys: Keys, settings: Settings, labels: Mapping[str, Truth], short_answers: bool
) -> Iterator[Case | FormatError]:
    events = read_row(row, settings.field_map).results
    if row.data.get("response") is None and any(isinstance(event, FormatError) for event in events):
        events = read_row(replace(row, data=row.data | {"response": ""}), settings.field_map).results
    for event in events:
        if isinstance(event, FormatError):
            yield event
            continue
        answered = bool(event.response.strip() or event.tool_calls or event.refused or event.samples)
        try:
            truth = _truth(row, event.id, labels)
        except FormatError as error:
            yield error
            continue
        if not answered and truth.gold:
            truth = Truth(None, truth.gold)
        elif truth.correct is None and not truth.gold:
            need = "`correct` or `gold`" if answered else "`gold`, since it has no response yet"
            yield FormatError("invalid_event", f"the row needs {need}")
            continue
        elif not answered and row.data.get("response") is None:
            yield FormatError(
                "invalid_event", "the row has `correct` and no response; give it one, or `gold`"
            )
            continue
        else:
            answered = True
        # Replies depend on the context only where it has to be added to the conversation.
        adds_context = as_asked(event, plan_of(event, settings)).conversation != event.conversation
        left_out = {"labels", "timestamp"} if adds_context else {"labels", "timestamp", "context"}
        content = event.model_dump(mode="json", exclude_defaults=True, exclude=left_out)
        yield Case(
            key=keys.of(content, PROMPT_VERSION, settings.temperature, short_answers),
            dataset=dataset,
            event=event,
            truth=truth,
            asked_model=settings.model_to_ask(event.model) or event.model or settings.default_model,
            answered=answered,
            brings_samples=bool(event.samples),
            extras=Extras(logprobs=_logprobs(row.data.get("logprobs")), short_answers=short_answers),
        )


def _truth(row: Row, response_id: str, labels: Mapping[str, Truth]) -> Truth:
    own, joined = read_truth(row.data), labels.get(response_id)
    return own._replace(correct=joined.correct, gold=joined.gold or own.gold) if joined else own


def _saved(row: Row, labels: Mapping[str, Truth]) -> Iterator[Case | FormatError]:
    data = row.data
    try:
        yield Case(
            key=data["key"],
            dataset=str(data.get("dataset")),
            event=ResponseEvent.model_validate(data),
            truth=_truth(row, str(data.get("id")), labels),
            asked_model=data.get("asked_model"),
            answered=True,
            brings_samples=True,
            extras=Extras.model_validate(data.get("extras", {})),
        )
    except ValidationError:
        yield FormatError("invalid_event", "the saved evidence is damaged")
    except FormatError as error:
        yield error


def _logprobs(value: Any) -> list[float] | None:
    """A list of numbers, or OpenAI's `{"content": [{"logprob": ...}]}`."""
    tokens = value.get("content") if isinstance(value, dict) else value
    if not isinstance(tokens, list):
        return None
    numbers: list[Any] = [token.get("logprob") if isinstance(token, dict) else token for token in tokens]
    usable = all(isinstance(number, int | float) and -math.inf < number <= 0 for number in numbers)
    return numbers if numbers and usable else None


def dataset_names(paths: Sequence[Path]) -> list[str]:
    """A name for each file: its stem, or its path where two stems are the same."""
    stems = ["input" if str(path) == "-" else path.stem for path in paths]
    return [stem if stems.count(stem) == 1 else str(path) for stem, path in zip(stems, paths, strict=True)]


def _one_model_a_dataset(cases: list[Case]) -> list[Case]:
    """An evidence file can hold the same rows as several models answered them. Those are not pooled."""
    models: dict[str, set[str | None]] = defaultdict(set)
    for case in cases:
        models[case.key].add(case.asked_model)
    shared = {case.dataset for case in cases if len(models[case.key]) > 1}
    return [
        replace(case, dataset=f"{case.dataset} ({case.asked_model})") if case.dataset in shared else case
        for case in cases
    ]
