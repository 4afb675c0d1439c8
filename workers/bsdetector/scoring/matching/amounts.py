"""Whether two quantities are the same, allowing for rounding and for other units."""

from fractions import Fraction

from bsdetector.scoring.text.quantities import Quantity
from bsdetector.scoring.text.units import CURRENCIES, converted

# As shares of the value: how much rounding surely keeps an answer, how much may, and how far "about" goes.
_FINE_ROUNDING = Fraction(11, 1000)
_COARSE_ROUNDING = Fraction(1, 20)
_NEAR = Fraction(1, 10)


def same_quantity(one: Quantity, other: Quantity) -> bool | None:
    """True for 5 kW and 5,000 W, False for 5 kW and 5 W, and None if it cannot tell.

    A quantity with no period may be the same as one that has a period: it only says less.
    """
    if one.is_bound != other.is_bound:
        return None
    if one.period and other.period and one.period != other.period:
        # $30 a month is $360 a year, but 400 mg twice daily is not 800 mg daily.
        rate = one._replace(value=one.value and one.value * other.period / one.period, period=other.period)
        may_agree = one.value and other.value and same_quantity(rate, other) is not False
        return None if may_agree or _is_near(one.period, other.period) else False
    if one.value is None or other.value is None:
        return one.value == other.value or None
    readings = [(one.value, other.value)]
    is_converted = bool(one.unit and other.unit) and one.unit != other.unit
    if is_converted:
        there, back = converted(one.value, one.unit, other.unit), converted(other.value, other.unit, one.unit)
        if one.value == other.value or there is None or back is None:
            return there == other.value if one.value == other.value else None
        readings = [(there, other.value), (one.value, back)]
    elif {one.unit, other.unit} == {"percent", ""}:
        readings.append((one.value / 100, other.value) if one.unit else (one.value, other.value / 100))
    is_rough = one.is_rough or other.is_rough
    is_measured = is_rough or not CURRENCIES.issuperset({one.unit, other.unit} - {""})
    found = {same_value(*reading, may_drop_digits=is_measured) for reading in readings}
    # Four weeks pass for a month, and 1,024 MB for a gigabyte.
    is_unsure = None in found or ((is_rough or is_converted) and _is_near(*readings[0]))
    return True if True in found else None if is_unsure else False


def same_value(one: Fraction, other: Fraction, *, may_drop_digits: bool = False) -> bool | None:
    """True if they are equal or one is the other rounded, and None if that rounding is coarse.

    8,849 is 8,848.86 rounded. Thousands count as rounded, as in 300,000 for 299,792, only from a million up
    or with `may_drop_digits`, since counts and prices are exact.
    """
    rounded = max(one, other, key=_last_place)
    gap, size, step = abs(one - other), abs(rounded), _last_place(rounded)
    if step >= 1 and not (step >= 1000 and gap > 10 and (may_drop_digits or size >= 10**6)):
        step = Fraction(1)
    if 2 * gap > step or gap > size * _COARSE_ROUNDING:
        return False
    is_fine = gap <= size * _FINE_ROUNDING and size >= 10 * min(step, Fraction(1))
    return not gap or is_fine or step <= Fraction(1, 100) or None


def _last_place(value: Fraction) -> Fraction:
    """0.01 for 3.14, 100 for 1,200, and 0 for a value that no decimal gives exactly."""
    places = value.denominator.bit_length()
    digits = value * 10**places
    if digits.denominator != 1 or not value:
        return Fraction(0)
    written = str(digits)
    return Fraction(10) ** (len(written) - len(written.rstrip("0")) - places)


def _is_near(one: Fraction, other: Fraction) -> bool:
    return abs(one - other) <= max(abs(one), abs(other)) * _NEAR
