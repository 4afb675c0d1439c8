"""The signals of a response that is JSON or tool calls. Each gives a part for every field."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from statistics import fmean
from typing import Any

from bsdetector.scoring.fields.differences import Difference, differences
from bsdetector.scoring.fields.mentions import Mentions, Support
from bsdetector.scoring.fields.prose import at_odds, miscounted
from bsdetector.scoring.fields.schema import Schema, tool_schemas, violations
from bsdetector.scoring.fields.tree import Field, read_fields, step
from bsdetector.scoring.matching.comparer import PlusComparer
from bsdetector.scoring.matching.reading import Answer, Question
from bsdetector.scoring.replies.structured import TEXT_BESIDE_CALLS, encodable, json_in, last_json_in
from bsdetector.scoring.response import Form, ParsedResponse
from bsdetector.scoring.signals.base import Judge, Measurement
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
    Support.AT_ODDS: 0.2,
    Support.MISCOUNTED: 0.2,
    Support.INVENTED: 0.1,
    Support.INVALID: 0.05,
}
"""The confidence of a field with each kind of support. `python -m benchmarks.agents` measures them."""
_FLAGS = {Support.INVENTED: "invented_identifier", Support.INVALID: "schema_violation"}
_CAUSES = {
    Support.AT_ODDS: "mismatch",
    Support.MISCOUNTED: "arithmetic",
    Support.INVENTED: "not_found",
    Support.INVALID: "schema",
}
_SAME = Comparison(answer=None, similarity=1, match=True, agreement=1)
_DIFFERENT = Comparison(answer=None, similarity=0, match=False, agreement=0)


def field_consistency(response: ParsedResponse, judge: Judge) -> Measurement:
    """A field's confidence is the samples' mean agreement. A sample agrees as far as its worst field.

    Beside grounding the mean is squared. Otherwise their geometric mean would let a value that is merely
    mentioned outvote the samples that give another.
    """
    plan, samples, tools = response.plan, response.evidence.samples, tool_schemas(response.evidence.tools)

    def tree(data: Any) -> Field | None:
        # A sample's own text beside its calls is its reasoning, so there is nothing to compare that with.
        data = _as_calls(data) if response.form is Form.TOOL_CALLS else data
        return None if data is None else read_fields(data, tools, plan.ignore_fields, plan.unordered_fields)

    root = tree(response.data)
    assert root
    differing = [list(differences(root, tree(last_json_in(sample.answer)))) for sample in samples]
    texts = ([each for each in found if each.other is not None][:_MOST_TEXTS_READ] for found in differing)
    comparers = {each: comparer for each in dict.fromkeys(chain(*texts)) if (comparer := _comparer(each))}
    relations = judge(pair for comparer in comparers.values() for pair in comparer.pairs)
    judged = {each: comparer.comparison(relations) for each, comparer in comparers.items()}
    confidences = defaultdict(lambda: 1.0, {leaf.path: 1.0 for leaf in root.leaves()})
    comparisons = []
    for sample, found in zip(samples, differing, strict=True):
        fields = {each.field.path: judged.get(each, _DIFFERENT) for each in found}
        for path, comparison in fields.items():
            confidences[path] -= (1 - _agreement(comparison)) / len(samples)
        worst = min(fields.values(), key=_agreement, default=_SAME)
        comparisons.append(worst.model_copy(update={"answer": sample.answer}))
    power = 2 if response.evidence.context and plan.allows("grounding") else 1
    parts = [_part(path, confidence**power) for path, confidence in _least(confidences).items()]
    return Measurement(fmean(map(_agreement, comparisons)) ** power, parts, comparisons)


def field_grounding(response: ParsedResponse, judge: Judge) -> Measurement | None:
    """Checks calls against their tools' schemas, and each value against the conversation or the context.

    Its value is the product of the confidences of the kinds of support that occur, each counted once, so
    that many right fields neither hide a wrong one nor add up to an alert.
    """
    evidence = response.evidence
    if not (evidence.context or evidence.tools):
        return None
    conversation = Mentions(evidence.passages, evidence.prompt)
    found = supports(response, conversation)
    if not (found or evidence.context):
        return None
    fields = {field.path: field for field in found}
    parts = []
    for path, value in _least({field.path: CONFIDENCES[each] for field, each in found.items()}).items():
        support = found[fields[path]]
        quote = conversation.quote(fields[path].value) if support is Support.MENTIONED else None
        parts.append(_part(path, value, quote, _CAUSES.get(support)))
    kinds = sorted(set(found.values()))
    flags = [_FLAGS[each] for each in kinds if each in _FLAGS]
    calls = len(response.data) if response.form is Form.TOOL_CALLS else 0
    if len(fields) >= _MOST_FIELDS_GROUNDED or calls > MOST_PARTS:
        flags.append("truncated")
    return Measurement(math.prod(CONFIDENCES[each] for each in kinds) if kinds else None, parts, flags=flags)


def supports(response: ParsedResponse, conversation: Mentions) -> dict[Field, Support]:
    """How each field that can be checked stands."""
    evidence, plan, has_calls = response.evidence, response.plan, response.form is Form.TOOL_CALLS
    tools = tool_schemas(evidence.tools)
    root = read_fields(response.data, tools, plan.ignore_fields, plan.unordered_fields)
    calls = list(root.scored_children().values())[:MOST_PARTS] if has_calls else []
    found: dict[Field, Support] = {}
    if evidence.context:
        for field, is_optional in islice(_values(root, has_calls), _MOST_FIELDS_GROUNDED):
            if field.is_default:
                found[field] = Support.MENTIONED
            elif not has_calls or field.path.split("/")[2:] != [TEXT_BESIDE_CALLS]:
                found[field] = conversation.support(field, is_optional)
            elif conversation.has_invented_identifier(str(field.value)):
                found[field] = Support.INVENTED
        leaves_unused = has_calls and conversation.leaves_unused(evidence.response)
        for own in map(Field.scored_children, calls):
            if "name" in own:
                found[own["name"]] = Support.MENTIONED
            if "arguments" in own and conversation.omits(own["arguments"]):
                found[own["arguments"]] = Support.OMITTED
            elif "arguments" in own and leaves_unused:
                found[own["arguments"]] = Support.UNUSED
    if arguments := [each for each in found if calls and "/arguments/" in each.path][:MOST_PARTS]:
        prose = str(response.data[0].get(TEXT_BESIDE_CALLS, ""))
        found |= dict.fromkeys(at_odds(prose, arguments, evidence.passages), Support.AT_ODDS)
        found |= dict.fromkeys(miscounted(evidence.prompt, arguments), Support.MISCOUNTED)
    for call in calls if tools else ():
        found |= dict.fromkeys(_invalid(call, tools.get(str(call.value["name"]))), Support.INVALID)
    return found


def _values(parent: Field, has_calls: bool, is_optional: bool = False) -> Iterator[tuple[Field, bool]]:
    """Each string, number and flag but a call's name, and whether its schema lets it be left out."""
    checked = (str, int, float, bool) if has_calls else (str, int, float)
    for field in parent.scored_children().values():
        depth = field.path.count("/") if has_calls else None
        is_declared = isinstance(parent.value, dict) and field.name in parent.schema.properties
        optional = is_optional or (
            depth != 2 and is_declared and field.name not in parent.schema.listed("required")
        )
        if field.children and not field.is_default:
            yield from _values(field, has_calls, optional)
        elif type(field.value) in checked and (depth, field.name) != (2, "name"):
            yield field, optional


def _invalid(call: Field, schema: Schema | None) -> Iterator[Field]:
    """The fields of a call that break its tool's schema, or its name if there is no such tool."""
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
            is_required = field.name in call.children["arguments"].schema.listed("required")
            if is_required if field.value is None else not field.is_default:
                yield field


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


def _part(path: str, confidence: float, evidence: str | None = None, cause: str | None = None) -> ScoredPart:
    confidence = max(round(confidence, 12), 0)
    return ScoredPart(kind="field", path=path, confidence=confidence, evidence=evidence, cause=cause)
