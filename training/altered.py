"""Wrong responses made from right ones, by changing one detail or taking its evidence away."""

import re
from dataclasses import replace
from random import Random

from nli_onnx.sentences import Span, sentences
from training.examples import Fault, Response

_CLASSES = """Monday Tuesday Wednesday Thursday Friday Saturday Sunday
January February March April June July August September October November December
minutes hours days weeks months years, thousand million billion, first second third
two three four five six seven eight nine ten, daily weekly monthly annually, before after, more less
higher lower, increase decrease, increased decreased, highest lowest, largest smallest, maximum minimum
above below, won lost, north south east west, always never, required optional, included excluded
approved rejected, enabled disabled, delivered cancelled pending, positive negative, true false
miles kilometers, inches feet, pounds ounces, indoor outdoor, public private, bought sold, rose fell
accepted declined, praised criticized, agreed refused, supports opposes, faster slower, better worse"""
_SWAPS = {
    word: [other for other in line.split() if other != word]
    for line in re.split("[,\n]", _CLASSES)
    for word in line.split()
}
_NUMBER = r"(?<![\w.,:])\d+(?:[.,]\d+)*(?!\w|[.,:]\d)"
_NAME = r"(?<=[a-z,] )[A-Z][a-z]{2,}\b"
_CLASS = rf"\b(?:{'|'.join(_SWAPS)})\b"
_NO_DETAIL = re.compile(r"(?im)^\W*\d+[.)]|(?:passages?|step) \d+|\[\d+\]|\d+ words")
_VERB = re.compile(r"\b(is|are|was|were|can|will|should|must|does|do|did)( not|not|n't)?(?= [a-z])")


def altered(response: Response, random: Random) -> Response:
    """The response with up to three more faults. It comes back as it was where none can be made."""
    if random.random() < 0.3:
        return _without_evidence(response, random)
    for _ in range(1 + len(response.text) // 400):
        change = random.choice([_other_detail, _other_detail, _other_detail, _reversed])
        response = change(response, random)
    return response


def _other_detail(response: Response, random: Random) -> Response:
    """Changes a number, a name or a word of a closed class, often to another one that the context has."""
    context = "\n".join(passage.text for passage in response.passages)
    pattern = random.choice([_NUMBER, _NAME, _CLASS])
    known = {word for word in re.findall(pattern, context) if pattern != _NAME or word.lower() not in context}
    text = _NO_DETAIL.sub(lambda found: " " * len(found[0]), response.text)
    if not (places := [found for found in re.finditer(pattern, text) if found[0] in known]):
        return response
    place = random.choice(places)
    old, near = place[0], text[max(place.start() - 80, 0) : place.end() + 80]
    others = [word for word in sorted(known) if word not in near]
    if old in _SWAPS:
        others = _SWAPS[old]
    elif pattern == _NUMBER:
        at = random.choice([at for at, each in enumerate(old) if each.isdigit()][-2:])
        changed = (
            old[:at] + random.choice([digit for digit in "123456789" if digit != old[at]]) + old[at + 1 :]
        )
        others = [changed, *[word for word in others if len(word) == len(old)][:1]]
    else:  # Two parts of one name stand for the same person.
        others = [
            word
            for word in others
            if not re.search(rf"{word}\W+(\w+\W+)?{old}|{old}\W+(\w+\W+)?{word}", context)
        ]
    return _edited(response, place.span(), random.choice(others)) if others else response


def _reversed(response: Response, random: Random) -> Response:
    """Negates a sentence that keeps close to the context, or takes its negation away."""
    known = _stems(" ".join(passage.text for passage in response.passages))
    verbs = [
        verb
        for start, end in sentences(response.text)
        if len((own := _stems(response.text[start:end])) & known) > max(0.75 * len(own), 4)
        and (verb := _VERB.search(response.text, start, end))
    ]
    if not verbs:
        return response
    verb = random.choice(verbs)
    return _edited(
        response, verb.span(), verb[1] if verb[2] else f"{verb[1]} not".replace("can not", "cannot")
    )


def _without_evidence(response: Response, random: Random) -> Response:
    """Drops a passage, or a third of the only one. What plainly came from it is now unsupported."""
    passages = list(response.passages)
    retrieved = [at for at, passage in enumerate(passages) if passage.role == "passage"]
    if not retrieved or passages[retrieved[0]].text.startswith("{"):
        return response
    at = random.choice(retrieved)
    text, spans = passages[at].text, sentences(passages[at].text)
    if len(retrieved) > 1:
        del passages[at]
    elif len(spans) > 5:
        first = random.randrange(1, len(spans) * 2 // 3)
        kept = text[: spans[first][0]] + text[spans[first + len(spans) // 3][0] :]
        passages[at] = passages[at]._replace(text=kept)
    lost = _stems(text) - _stems(" ".join(passage.text for passage in passages))
    faults = list(response.faults)
    for start, end in sentences(response.text):
        words = list(re.finditer(r"\w{4,}|\d+", response.text[start:end]))
        gone = [word for word in words if word[0].lower()[:5] in lost]
        if len(gone) >= max(3, 0.3 * len(words)):
            faults.append(Fault(start + gone[0].start(), start + gone[-1].end(), "neutral"))
        elif gone:
            faults.append(Fault(start, end, "unsure"))
    return Response(tuple(passages), response.text, tuple(faults))


def _edited(response: Response, place: Span, new: str) -> Response:
    start, end = place
    if any(fault.start < end + 20 and fault.end > start - 20 for fault in response.faults):
        return response
    shift = len(new) - (end - start)
    faults = [
        fault._replace(start=fault.start + shift, end=fault.end + shift) if fault.start >= end else fault
        for fault in response.faults
    ]
    text = response.text[:start] + new + response.text[end:]
    return replace(response, text=text, faults=(*faults, Fault(start, end + shift, "contradiction")))


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w{4,}|\d+", text.lower())}
