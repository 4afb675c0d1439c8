"""The signals of a response that is JSON or tool calls. Each gives a part for every field."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from statistics import fmean
from typing import Any

from bsdetector.scoring.fields.differences import Difference, differences
from bsdetector.scoring.fields.mentions import Conversation, Support
from bsdetector.scoring.fields.schema import tool_schemas, violations
from bsdetector.scoring.fields.tree import Field, read_fields, step
from bsdetector.scoring.matching.comparer import PlusComparer
from bsdetector.scoring.matching.reading import Answer, Question
from bsdetector.scoring.pairs import Pair, Relations
from bsdetector.scoring.replies.structured import (
    TEXT_BESIDE_CALLS,
    are_calls,
    encodable,
    json_in,
    last_json_in,
)
from bsdetector.scoring.signals.base import Measurement, ParsedResponse, Signal
from bsdetector.scoring.text.terms import word_count
from bsdetector_schemas import Comparison, ScoredPart

MOST_PARTS = 200
_MOST_TEXTS_READ = 32
_WORDS_IN_FREE_TEXT = 4
_MOST_FIELDS_GROUNDED = 2000

CONFIDENCES = {
    Support.MENTIONED: 0.95,
    Support.PARTLY: 0.95,
    Support.UNUSED: 0.8,
    Support.OMITTED: 0.8,
    Support.INFERRED: 0.85,
    Support.ASSUMED: 0.75,
    Support.CONFLICTING: 0.35,
    Support.INVENTED: 0.1,
    Support.INVALID: 0.05,
}
"""The confidence of a field with each kind of support. `python -m benchmarks.agents` measures them."""
_FLAGS = {Support.INVENTED: "invented_identifier", Support.INVALID: "schema_violation"}


def json_of(parsed: ParsedResponse) -> Any:
    """The JSON or the tool calls that the response gives; None if it is something else."""
    response = parsed.evidence.response
    return json_in(response) if response.startswith(("{", "[")) else json_in(parsed.answer.text)


class _FieldSignal(Signal):
    def __init__(self, parsed: ParsedResponse) -> None:
        super().__init__(parsed)
        self._tools = tool_schemas(parsed.evidence.tools)
        self._data = json_of(parsed)
        self._has_calls = are_calls(self._data)

    def _tree(self, data: Any) -> Field:
        plan = self.parsed.plan
        return read_fields(data, self._tools, plan.ignore_fields, plan.unordered_fields)


class FieldConsistency(_FieldSignal):
    """A field's confidence is the samples' mean agreement. A sample agrees as far as its worst field.

    Beside grounding the mean is squared. Otherwise their geometric mean would let a value that is merely
    mentioned outvote the samples that give another.
    """

    name = "consistency"
    needs = "samples"
    averages_samples = True

    @classmethod
    def fits(cls, parsed: ParsedResponse) -> bool:
        return json_of(parsed) is not None

    def __init__(self, parsed: ParsedResponse) -> None:
        super().__init__(parsed)
        # A sample's own text beside its calls is its reasoning, so there is nothing to compare that with.
        self._root = self._tree(_as_calls(self._data) if self._has_calls else self._data)
        self._differences: list[list[Difference]] = []
        self._comparers: dict[Difference, PlusComparer] = {}
        for sample in parsed.evidence.samples:
            data = last_json_in(sample.answer)
            data = _as_calls(data) if self._has_calls else data
            found = list(differences(self._root, None if data is None else self._tree(data)))
            self._differences.append(found)
            for difference in [each for each in found if each.other is not None][:_MOST_TEXTS_READ]:
                if difference not in self._comparers and (comparer := _comparer(difference)):
                    self._comparers[difference] = comparer

    def pairs(self) -> list[Pair]:
        return [pair for comparer in self._comparers.values() for pair in comparer.pairs]

    def measure(self, relations: Relations) -> Measurement:
        judged = {each: comparer.comparison(relations) for each, comparer in self._comparers.items()}
        same = Comparison(answer=None, similarity=1, match=True, agreement=1)
        different = Comparison(answer=None, similarity=0, match=False, agreement=0)
        samples = self.parsed.evidence.samples
        confidences = defaultdict(lambda: 1.0, {leaf.path: 1.0 for leaf in self._root.leaves()})
        comparisons = []
        for sample, found in zip(samples, self._differences, strict=True):
            fields = {each.field.path: judged.get(each, different) for each in found}
            for path, comparison in fields.items():
                confidences[path] -= (1 - _agreement(comparison)) / len(samples)
            worst = min(fields.values(), key=_agreement, default=same)
            comparisons.append(worst.model_copy(update={"answer": sample.answer}))
        power = 2 if self._is_also_grounded() else 1
        parts = [_part(path, confidence**power) for path, confidence in _least(confidences).items()]
        return Measurement(fmean(map(_agreement, comparisons)) ** power, parts, comparisons)

    def _is_also_grounded(self) -> bool:
        signals = self.parsed.plan.signals
        return bool(self.parsed.evidence.context) and (not signals or FieldGrounding.name in signals)


class FieldGrounding(_FieldSignal):
    """Checks calls against their tools' schemas, and each value against the conversation or the context.

    Its value is the product of the confidences of the kinds of support that occur, each counted once, so
    that many right fields neither hide a wrong one nor add up to an alert. It asks no model.
    """

    name = "grounding"

    @classmethod
    def fits(cls, parsed: ParsedResponse) -> bool:
        if not (parsed.evidence.context or parsed.evidence.tools) or json_of(parsed) is None:
            return False
        return bool(parsed.evidence.context or cls(parsed).supports)

    @cached_property
    def supports(self) -> dict[Field, Support]:
        """How each field that can be checked stands."""
        root = self._tree(self._data)
        found = dict(self._grounded(root)) if self.parsed.evidence.context else {}
        if self._has_calls and self._tools:
            for call in list(root.scored_children().values())[:MOST_PARTS]:
                found |= dict.fromkeys(self._invalid(call), Support.INVALID)
        return found

    def measure(self, relations: Relations) -> Measurement:
        fields = {field.path: field for field in self.supports}
        confidences = _least({field.path: CONFIDENCES[each] for field, each in self.supports.items()})
        parts = [_part(path, value, self._evidence(fields[path])) for path, value in confidences.items()]
        kinds = sorted(set(self.supports.values()))
        flags = [_FLAGS[each] for each in kinds if each in _FLAGS]
        if len(fields) >= _MOST_FIELDS_GROUNDED or (self._has_calls and len(self._data) > MOST_PARTS):
            flags.append("truncated")
        return Measurement(
            math.prod(CONFIDENCES[each] for each in kinds) if kinds else None, parts, flags=flags
        )

    @cached_property
    def _conversation(self) -> Conversation:
        return Conversation(self.parsed.evidence.passages, self.parsed.evidence.prompt)

    def _evidence(self, field: Field) -> str | None:
        return self._conversation.quote(field.value) if self.supports[field] is Support.MENTIONED else None

    def _grounded(self, root: Field) -> Iterator[tuple[Field, Support]]:
        checked = zip(range(_MOST_FIELDS_GROUNDED), self._values(root), strict=False)
        for _, (field, is_optional) in checked:
            if field.is_default:
                yield field, Support.MENTIONED
            elif self._has_calls and field.path.split("/")[2:] == [TEXT_BESIDE_CALLS]:
                if self._conversation.has_invented_identifier(str(field.value)):
                    yield field, Support.INVENTED
            else:
                yield field, self._conversation.support(field, is_optional)
        if self._has_calls:
            leaves_unused = self._conversation.leaves_unused(self.parsed.evidence.response)
            for call in list(root.scored_children().values())[:MOST_PARTS]:
                own = call.scored_children()
                if "name" in own:
                    yield own["name"], Support.MENTIONED
                if "arguments" in own and self._conversation.omits(own["arguments"]):
                    yield own["arguments"], Support.OMITTED
                elif "arguments" in own and leaves_unused:
                    yield own["arguments"], Support.UNUSED

    def _values(self, parent: Field, is_optional: bool = False) -> Iterator[tuple[Field, bool]]:
        """Each string, number and flag but a call's name, and whether its schema lets it be left out."""
        checked = (str, int, float, bool) if self._has_calls else (str, int, float)
        for field in parent.scored_children().values():
            depth = field.path.count("/") if self._has_calls else None
            is_declared = isinstance(parent.value, dict) and field.name in parent.schema.properties
            optional = is_optional or (
                depth != 2 and is_declared and field.name not in parent.schema.listed("required")
            )
            if field.children and not field.is_default:
                yield from self._values(field, optional)
            elif type(field.value) in checked and (depth, field.name) != (2, "name"):
                yield field, optional

    def _invalid(self, call: Field) -> Iterator[Field]:
        schema = self._tools.get(str(call.value["name"]))
        if schema is None:
            yield call.children["name"]
            return
        for place in violations(call.value["arguments"], schema):
            field = call
            for key in map(step, ("arguments", *place)):
                if field.ignores(key) or field.is_default:
                    break
                field = field.children.get(key, field)
            else:
                # Providers send null for an optional argument that has no value.
                if not (field.is_default or field.value is None) or self._is_required(call, field):
                    yield field

    @staticmethod
    def _is_required(call: Field, field: Field) -> bool:
        return field.value is None and field.name in call.children["arguments"].schema.listed("required")


def _as_calls(data: Any) -> Any:
    """Calls with only a name and parsed arguments, from any of the forms that samples come in."""
    calls = []
    for item in data if isinstance(data, list) else [data]:
        call = item.get("function", item) if isinstance(item, dict) else None
        if not isinstance(call, dict) or "name" not in call:
            return None
        arguments = call.get("arguments")
        if isinstance(arguments, str):
            with suppress(ValueError, RecursionError):
                arguments = json_in(arguments) if isinstance(json.loads(arguments), dict) else arguments
        calls.append({"name": call["name"], "arguments": arguments})
    return calls


def _comparer(difference: Difference) -> PlusComparer | None:
    """None for short strings that no rule calls the same. A program takes those as they are written."""
    question = Question(f"What is the {encodable(difference.field.name[:100]).replace('_', ' ') or 'value'}?")
    own, other = (
        Answer(encodable(str(text)), question) for text in (difference.field.value, difference.other)
    )
    comparer = PlusComparer(own, other)
    is_free_text = max(word_count(own.text), word_count(other.text)) >= _WORDS_IN_FREE_TEXT
    return comparer if is_free_text or not comparer.pairs else None


def _agreement(comparison: Comparison) -> float:
    return comparison.agreement or 0


def _least(confidences: Mapping[str, float]) -> dict[str, float]:
    """The `MOST_PARTS` least confident, in their own order."""
    kept = set(sorted(confidences, key=confidences.__getitem__)[:MOST_PARTS])
    return {path: confidence for path, confidence in confidences.items() if path in kept}


def _part(path: str, confidence: float, evidence: str | None = None) -> ScoredPart:
    return ScoredPart(kind="field", path=path, confidence=max(round(confidence, 12), 0), evidence=evidence)
