"""Working is right: shown arithmetic is recomputed, and a new figure is sought one step from supported ones.

A wide search reaches any number. So it goes from the nearest operands outwards, and a match counts only while
a made-up figure of the same precision would seldom find one.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from fractions import Fraction
from functools import cached_property
from itertools import pairwise, permutations, product

import numpy as np
from numpy.typing import NDArray

from bsdetector.scoring.exact import Fault
from bsdetector.scoring.exact.copies import LITERAL, in_their_cells
from bsdetector.scoring.text.expressions import Expression
from bsdetector.scoring.text.figures import NO_YEAR, Figure, blanked, figures
from bsdetector.scoring.text.units import CURRENCIES, converted
from bsdetector.scoring.text.zones import offsets_in
from nli_onnx.sentences import Span

Operand = tuple[float, str]
"""A value and its unit."""
Values = NDArray[np.float64]

_LUCK = 0.05
"""The highest chance of a coincidence at which a match still supports a figure."""
_NO_EXCUSE = 0.3
"""The chance from which a match is not even a reason to leave the figure to the checker."""
_NEAR = 0.25
_MOST_OPERANDS, _MOST_FOR_TWO_STEPS, _LATEST, _MOST_SOUGHT = 60, 10, 4, 40
_NEAR_IN_TIME = {"date": 31, "time": 120}
_SLIP = 0.005
"""The width of the error that a percentage may get from rounding along the way, as a share of it."""
_UNNAMED_UNITS = (100, 1e-2, 1e-3, 1e-6, 1e-9, 2**-10, 2**-20, 2**-30, 1 / 60, 1 / 3600)
_PERIODS = (1, 7, 12, 52)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_SIDE = r"[(-]{0,4}#+%?\)*(?: ?[-+*/×÷x−] ?[(-]{0,4}#+%?\)*)"
_EQUATION = re.compile(
    rf"(?<![#\w)%^.])({_SIDE}{{1,30}}) ?[=≈] ?(?=({_SIDE}{{0,30}}+)(?![#^]| ?[-+*/×÷^] ?[\w(]))"
)
_CELL = re.compile(r'(?:\||": ?")\s?([^\W\d][\w -]{1,30}?)\s?(?=[|"]|$)', re.MULTILINE)


class Working:
    """The figures of one text, which `read` takes claim by claim and in order."""

    def __init__(self, text: str, context: Sequence[str], question: str) -> None:
        self._text, self._context = text, context
        # A long question is mostly pasted context, with what it asks at the end.
        self._question = question if len(question) <= 500 else question.rstrip().rpartition("\n")[2][-200:]
        self._own = _plain_figures(
            "\n".join(each.replace("/", "÷") if "=" in each else each for each in text.split("\n"))
        )
        self._stated: list[Figure] = []
        self._derived: list[Figure] = []
        self._sought = 0

    def read(self, claim: Span, evidence: str) -> tuple[list[Figure], list[Fault]]:
        """The claim's figures that are proved, by working or by a table, and its faults.

        None is proved while another of them is in doubt.
        """
        own = [each for each in self._own if claim[0] <= each.start < claim[1]]
        shown, faults = dict(self._equations(claim, own)), []
        copied = [each for each in own if each not in shown and self._is_copied(each)]
        self._stated += copied
        for figure in own:
            if shown.get(figure) is False or self._has_wrong_weekday(figure):
                faults.append(Fault(figure.start, figure.end, "arithmetic"))
            elif any(_repeats(figure, each) for each in self._derived) or shown.get(figure):
                self._derived.append(figure)
            elif figure not in copied and (found := self._seek(figure, evidence)):
                faults.append(found) if isinstance(found, Fault) else self._derived.append(figure)
            self._stated += [figure] * (figure in self._derived[-1:])
        proved = [each for each in own if each in self._derived]
        numbers = [each for each in copied if each.kind == "number" and each not in proved]
        if numbers and in_their_cells(
            self._text[slice(*claim)], numbers, list(zip(self._context, self._given, strict=True))
        ):
            proved += numbers
        is_whole = all(each in (*proved, *copied) or (_is_constant(each) and not each.unit) for each in own)
        return proved if is_whole else [], faults

    @cached_property
    def _given(self) -> list[list[Figure]]:
        return [_plain_figures(text) for text in self._context]

    def _all(self, kind: str) -> list[Figure]:
        return [each for found in self._given for each in found if each.kind == kind]

    def _is_copied(self, figure: Figure) -> bool:
        return any(_repeats(figure, each) for each in self._all(figure.kind))

    def _equations(self, claim: Span, own: list[Figure]) -> Iterator[tuple[Figure, bool]]:
        """Each figure after an equals sign, if it is wrong or else follows from supported ones."""
        shape = list(self._text[slice(*claim)].replace("**", "\0\0").replace("#", " "))
        numbers = {each.start - claim[0]: each for each in own if each.kind == "number"}
        for start, each in numbers.items():
            first = start + (shape[start] in "-–")
            shape[first : each.end - claim[0]] = "#" + "\0" * (each.end - claim[0] - first - 1)
        places = [at for at, character in enumerate(shape) if character != "\0"]
        plain, inside = "".join(shape[at] for at in places), list(numbers.values())
        for found in _EQUATION.finditer(plain):
            before = plain[: found.start()].lstrip(" -*").rpartition(",")[2].rpartition("=")[2].rstrip()
            # In "20% of 50 + 3 = 13" and "x + 3 + 4 = 9", the expression starts earlier than it seems to.
            if "#" in before[-5:] or before.endswith(tuple("+*/×÷-")):
                continue
            starts = [plain.count("#", 0, found.start(side)) for side in (1, 2)]
            left, right = inside[starts[0] : starts[1]], inside[starts[1] :][: found[2].count("#")]
            with suppress(ValueError, ArithmeticError):
                results, digit = np.array(_readings(found[1], left)), right[0].step / (right[0].value or 1)
                slack = digit if len(right) == 1 else 0
                if not any(
                    _matches(results, each, slack * (each or 1)) for each in _readings(found[2], right)
                ):
                    yield right[0], False
                elif all(
                    each in self._stated or self._is_copied(each) or _is_constant(each) for each in left
                ):
                    yield from ((each, True) for each in right if len(right) == 1)

    def _seek(self, figure: Figure, evidence: str) -> bool | Fault:
        """True if it is one step from supported figures, and False if that is for the checker to say."""
        self._sought += 1
        if self._sought > _MOST_SOUGHT:
            return False
        stated = list({(each.kind, each.value): each for each in self._stated}.values())
        near = [*stated[-_MOST_FOR_TWO_STEPS:], *_plain_figures(f"{self._question}\n{evidence}")]
        miss = Fault(figure.start, figure.end, "arithmetic", 0.2)
        if figure.kind != "number":
            gaps = self._days_off if figure.kind == "date" else self._minutes_off
            least = min(gaps(figure, near), default=math.inf)
            return least == 0 or (least <= _NEAR_IN_TIME[figure.kind] and miss)
        unit, around = figure.unit, self._text[max(figure.start - 40, 0) : figure.end + 40].lower()
        for old, new in pairwise(stated[-2:] if unit == "percent" else ()):
            if self._text.endswith("from ", 0, old.start) and old.value and new.value:
                by_old, by_new = 100 * abs(old.value - new.value) / np.array([[old.value], [new.value]])
                if _matches(by_new, figure.value, figure.step) > _matches(by_old, figure.value, figure.step):
                    return miss  # A change is a share of what it started from.
        latest = _steps(_operands(stated[-_LATEST:]), unit)
        in_unit = np.array(list(_in_unit([each for each in near if each.unit != unit], unit)))
        if _matches(in_unit, figure.value, figure.step) or _matches(latest, figure.value, 0):
            return True
        if elapsed := _in_unit(_elapsed(near), unit):
            if _matches(np.array(list(elapsed)), figure.value, figure.step):
                return True
            if any(
                abs(each - figure.value) <= _NEAR * figure.value for each in _in_unit(_elapsed(stated), unit)
            ):
                return miss
        counts = [count for cell, count in self._cells.items() if count > 1 and cell in around]
        if not unit and figure.value > 1 and any(figure.value - count in (-1, 0, 1) for count in counts):
            return figure.value in counts or miss
        targets = {(figure.value, figure.step), (figure.value / figure.scale, figure.step / figure.scale)}
        reached, is_near = np.empty(0), False
        for ring, values in enumerate(self._rings(latest, _operands(near), unit)):
            reached = np.concatenate([reached, values])
            if hits := [_luck(reached, *target) for target in targets if _matches(values, *target)]:
                if min(hits) < _NO_EXCUSE or not is_near:
                    reach = 4 if figure.value >= 100 * figure.step else 2  # Two digits prove little.
                    return ring < reach and min(hits) <= (_LUCK if ring else 3 * _LUCK)
            elif ring == 0 and unit == "percent" and _matches(values, figure.value, _SLIP * figure.value):
                return False
            elif ring < 3 and _luck(reached, figure.value, figure.step) <= 2 * _LUCK:
                is_near |= bool((abs(values - figure.value) <= _NEAR * figure.value).any())
        if _is_constant(figure) and not (is_near and unit == "percent"):
            return False
        return miss if is_near else miss._replace(cause="unsupported", confidence=0.4)

    def _rings(self, latest: Values, near: list[Operand], unit: str) -> Iterator[Values]:
        """What can be reached, from the nearest operands outwards. The last two rings are only guesses."""
        given = _operands(self._all("number"))
        totals = [(sum(group), of) for group, of in self._groups]
        yield latest
        stated = {each.value for each in self._stated}
        shares = [
            100 * each / sum(group) for group, _ in self._groups for each in stated & set(group) if each
        ]
        sums = [sum(group) / by for group, of in self._groups for by in (1, len(group)) if _fits(of, unit)]
        yield np.array(sums + shares * (unit == "percent"))
        yield np.concatenate([_steps(near, unit), _steps(totals[:_MOST_OPERANDS], unit)])
        yield _steps([*near, *given, *totals][: 2 * _MOST_OPERANDS], unit)
        few = list(dict.fromkeys([*near, *given]))[:_MOST_FOR_TWO_STEPS]
        halfway = _steps(few, "")
        few += [each for each in _operands(self._own)[:_MOST_FOR_TWO_STEPS] if _matches(halfway, each[0], 0)]
        halfway = np.concatenate([_steps(few, ""), [total for total, _ in totals[:_MOST_OPERANDS]]])
        yield np.outer([value for value, _ in given], _UNNAMED_UNITS).ravel()
        yield np.outer(_steps(few, unit, halfway), _PERIODS).ravel()

    @cached_property
    def _groups(self) -> list[tuple[list[float], str]]:
        """What may have a total: a column, a row, one key of a record, or one unit of a passage."""
        groups = defaultdict(list)
        for place, (text, found) in enumerate(zip(self._context, self._given, strict=True)):
            for each in (each for each in found[:500] if each.kind == "number"):
                line = text.rfind("\n", 0, each.start) + 1
                before = text[line : each.start]
                key = before.rstrip(' ":').rpartition('"')[2] if before.rstrip(' "').endswith('":') else ""
                for name in (
                    (("column", before.count("|")), ("row", line)) if "|" in before else [("key", key)]
                ):
                    groups[place, name, "" if "|" in before else each.unit].append(each.value)
        return [(group, unit) for (*_, unit), group in groups.items() if len(group) > 1]

    @cached_property
    def _cells(self) -> Counter[str]:
        return Counter(cell.lower() for text in self._context for cell in _CELL.findall(text))

    def _has_wrong_weekday(self, figure: Figure) -> bool:
        """A date with no year takes that of the context's same date, or else of any of its dates."""
        before = self._text[max(figure.start - 16, 0) : figure.start].removesuffix("the ").rstrip(" ,*")
        if figure.kind != "date" or not before.endswith(_WEEKDAYS):
            return False
        dated = [each for each in self._all("date") if each.day.year != NO_YEAR]
        same = [each for each in dated if _repeats(figure, each)]
        days = [
            figure.in_year(each.day.year + later)
            for each in same or dated
            for later in (0, not same and figure.day.month < each.day.month)
        ]
        days = days if figure.day.year == NO_YEAR else [figure.day]
        return bool(days) and not any(before.endswith(_WEEKDAYS[day.weekday()]) for day in days)

    def _days_off(self, figure: Figure, near: list[Figure]) -> Iterator[int]:
        """How far it is from each date plus or minus a span of time. A bare number may count days."""
        dates = [each for each in [*near, *self._all("date")[:4]] if each.kind == "date"]
        years = {each.day.year for each in (figure, *dates)} - {NO_YEAR} or {NO_YEAR, NO_YEAR + 1}
        starts = {each.in_year(year) for each in dates for year in years}
        bare = {
            each.value for each in near if each.kind == "number" and not each.word and 7 <= each.value <= 366
        }
        spans = {each for each in _in_unit([*near, *self._all("number")[:8]], "day") if each >= 1} | bare
        for start, span, sign in product(starts, spans, (1, -1)):
            with suppress(ValueError, OverflowError):
                end = start + timedelta(sign * round(span))
                gap = abs((figure.in_year(end.year) - end).days)
                yield 0 if gap <= 2 and span % 1 else gap  # Months differ in length.

    def _minutes_off(self, figure: Figure, near: list[Figure]) -> Iterator[float]:
        """How far it is from each time in another zone, or plus or minus a span of time."""
        day = next((each.day for each in self._all("date") if each.day.year > 1970), None)
        days = [day] if day else [date(2025, 1, 15), date(2025, 7, 15)]
        named = "\n".join([self._text, *self._context])[:20_000]
        is_zoned = offsets_in(f"{self._question} {self._text[figure.start : figure.end + 40]}", days[0])
        zones = {b - a for each in days if is_zoned for a, b in permutations(offsets_in(named, each), 2)}
        spans = {sign * span for span in _in_unit(near, "minute") if span < 1440 for sign in (1, -1)}
        starts = {each.value for each in [*near, *self._all("time")[:4]] if each.kind == "time"}
        for start, shift, span in product(starts, zones | {0}, spans | {0}):
            if shift or span:
                yield abs((start + shift + span - figure.value + 360) % 720 - 360)


def _elapsed(found: list[Figure]) -> Iterator[Figure]:
    """The span of time between each two dates, with and without the last day, and each two times of day."""
    for first, last in permutations([each for each in found if each.kind != "number"][:8], 2):
        if first.kind == last.kind == "time" and first.start < last.start:
            yield last._replace(value=(last.value - first.value) % 1440, word="minutes")
        elif (
            first.kind == last.kind == "date"
            and (days := (last.in_year(first.day.year) - first.day).days) > 0
        ):
            yield from (last._replace(value=each, word="days") for each in (days, days + 1))


def _in_unit(found: Iterable[Figure], unit: str) -> set[float]:
    values = (converted(Fraction(each.value), each.unit, unit) for each in found if unit and each.unit)
    return {float(each) for each in values if each}


def _plain_figures(text: str) -> list[Figure]:
    return figures(
        blanked(
            text,
            (each.span() for each in LITERAL.finditer(text) if not each[0][0].isdigit() or each["phone"]),
        )
    )


def _repeats(figure: Figure, source: Figure) -> bool:
    """Whether it is the source's figure, perhaps rounded, or with the scale that a table's heading gives."""
    if figure.kind != source.kind or figure.kind == "time":
        return figure.kind == source.kind and (figure.value - source.value) % 720 == 0
    if figure.kind == "date":
        years = {figure.day.year, source.day.year} - {NO_YEAR}
        return len(years) < 2 and figure.day.replace(NO_YEAR) == source.day.replace(NO_YEAR)
    scales = (1, 1e3, 1e6) if figure.value > 20 * figure.step else (1,)
    is_close = any(
        -figure.step / 2 <= source.value * each - figure.value < figure.step * 0.999 for each in scales
    )
    return is_close or figure.value / figure.scale == source.value / source.scale


def _is_constant(figure: Figure) -> bool:
    """Whether working or plain speech may bring it in, as they do a count or the 100 of a share."""
    return (
        figure.step == 1
        and figure.word not in tuple("$€£¥")
        and (figure.value <= 100 or figure.value in (365, 1000))
    )


def _readings(shape: str, numbers: list[Figure]) -> list[float]:
    """An expression's size, with and without the scales of its figures, and with a share as a percentage."""
    results = []
    for is_scaled, percent in product((True, False), ("/100", "")):
        values = (f"{each.value / (1 if is_scaled else each.scale):f}" for each in numbers)
        text = shape.replace("#%", f"(#{percent})").replace("x", "*").replace("−", "-").replace("#", "{}")
        results.append(abs(float(Expression(text.format(*values), 0).value)))
    return results + [100 * each for each in results if "/" in shape or "÷" in shape]


def _operands(found: Iterable[Figure]) -> list[Operand]:
    return list(dict.fromkeys((each.value, each.unit) for each in found if each.kind == "number"))[
        :_MOST_OPERANDS
    ]


def _fits(unit: str, wanted: str) -> bool:
    return unit in (wanted, "") or not (wanted or unit == "percent")


def _steps(operands: list[Operand], unit: str, partners: Values | None = None) -> Values:
    """Every result in `unit` of one step on two operands, or on one and a partner that has no unit."""
    others = operands if partners is None else [(each, "") for each in partners]
    a, b = np.meshgrid(*(np.array([value for value, _ in each], float) for each in (operands, others)))
    of_a, of_b = np.meshgrid(*(np.array([of for _, of in each], str) for each in (operands, others)))
    alike = (a != b) & ((of_a == of_b) | (of_a == "") | (of_b == ""))
    fits_a, fits_b = (
        np.isin(each, [of for _, of in operands if _fits(of, unit)] + [""]) for each in (of_a, of_b)
    )
    with np.errstate(all="ignore"):
        steps = [(alike & fits_a & fits_b, [a + b, abs(a - b), (a + b) / 2])]
        if unit == "percent":
            shares = [100 * a / b, 100 * b / a, 100 * abs(a - b) / b, 100 * abs(a - b) / a]
            steps += [(alike, shares), (of_a == unit, [abs(100 - a)])]
        else:
            rates = (a != b) & (of_a != "percent") & (of_b != "percent") & ((of_a != of_b) | (of_a == ""))
            rates &= (of_a == "") | (of_b == "") | (unit in ("", *CURRENCIES))  # Days by weeks are not days.
            steps += [(rates & (fits_a | fits_b), [a * b]), (alike & (not unit), [a / b])]
            steps += [(rates & fits_a, [a / b]), (rates & fits_b, [b / a])]
            steps += [(fits_b & (of_a == "percent"), [b * a / 100, b * (1 + a / 100), b * abs(1 - a / 100)])]
    values: Values = np.concatenate([each[where] for where, results in steps for each in results])
    return values[np.isfinite(values)]


def _matches(values: Values, value: float, step: float) -> bool:
    """Whether a value gives this one when it is rounded, or cut off after three digits or more."""
    gaps, error = values - value, 1e-9 * value
    return bool(
        ((gaps >= -step / 2 - error) & (gaps <= step * (0.999 if value > 100 * step else 0.5) + error)).any()
    )


def _luck(values: Values, value: float, step: float) -> float:
    """The share of the figures of this size and precision that some value would match."""
    step *= (
        10 if value >= 100 * step and value / step % 10 == 0 and step >= 1 else 1
    )  # People make up round ones.
    around = values[(values > value / 2) & (values < value * 2)]
    return len(np.unique(np.round(around / step))) * step / (1.5 * value or 1)
