"""Writing every number and date in a text one way, so that texts can be compared word by word."""

import re
from fractions import Fraction
from functools import cache

from bsdetector.scoring.text.citations import without_citations

NUMBER = re.compile(r"⟦(-?[0-9]{1,200}(?:/[0-9]{1,200})?)⟧")
"""A number in marked text, as an exact fraction."""
DATE = re.compile(r"⟪([0-9]*)-([0-9]+)-([0-9]*)⟫")
"""A date in marked text: year, month and day, of which the year or the day may be empty."""

_MONTHS = "january february march april may june july august september october november december"
MONTHS = _MONTHS.split()
_MONTH_LOCALES = "cs da de el es fi fr id it nb nl pl pt ro ru sv tr uk"
_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_VALUES = {word: value for value, word in enumerate(_SMALL.split())}
_VALUES |= {word: 10 * value for value, word in enumerate(_TENS.split(), start=2)}
_VALUES |= {word: value for value, word in enumerate(_ORDINALS.split(), start=1)}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {"trillion": 10**12}
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "b": 10**9, "bn": 10**9}
_SPELLINGS = {"{,}": ",", "\\,": "", "\\!": "", "\\ ": " ", "\\%": "%", "\\$": "$", "\\text{": " {"}
_SPELLINGS |= {"\\times": "×", "\\cdot": "×", "·": "×", "^\\circ": "°", "^{\\circ}": "°", "&": " and "}
_SPELLINGS |= {"−": "-", "’": "'", "½": " 1/2", "¼": " 1/4", "¾": " 3/4", "℃": "°C", "℉": "°F", "$ - ": "-$"}
_SPELLINGS |= dict.fromkeys("\u00a0\u202f⟦⟧⟪⟫", " ")
_FROM_SUPERSCRIPT = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")

_POWER_OR_DOLLARS = re.compile(r"(⁻?[⁰¹²³⁴-⁹]+)|(?<![\\\d])\$(?! )([^$\n]{1,200})(?<![ \\])\$(?!\d)")
_SCALE = "|".join(_SCALES)
_UNDER_20 = "|".join(_SMALL.split())
_UNDER_100 = rf"(?:(?:{'|'.join(_TENS.split())})(?:[ -](?:{_UNDER_20})\b)?|{_UNDER_20})\b"
IN_WORDS = re.compile(
    rf"""\b(?<!no[ ])(?!one[ ](?:of|another|who|that)\b)(?:{_UNDER_100}|a(?=[ ](?:{_SCALE})\b))
        (?:[ ](?:{_SCALE})\b(?:(?:[ ]and)?[ ]{_UNDER_100})?){{0,6}}(?P<and_half>[ ]and[ ]a[ ]half\b)?
    | (?<!\d[ ])(?<!per[ ])\b(?:{"|".join(_ORDINALS.split())})\b(?!,)
    | (?P<half>\Ahalf(?=\.?\Z)|\bhalf[ ]an?\b|(?<=\d[ ])and[ ]a[ ]half\b)""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
TIME = re.compile(r"(?<![\w:.])([0-2]?\d)(?::([0-5]\d)(?![\d:])|(?= ?[ap]\.?m\b))(?: ?([ap])\.?m\b)?", re.I)
_ENGLISH_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS) + "|sept"
WRITTEN_DATE = re.compile(
    rf"""(?<!\d)(?P<ymd_year>\d{{4}})[-/年년][ ]?(?P<ymd_month>\d\d?)[-/月월][ ]?
      (?P<ymd_day>\d\d?)(?!\d)[日일]?
    | (?<![\w./])(?P<left>\d\d?)(?P<mark>[./])[ ]?(?P<right>\d\d?)(?P=mark)[ ]?(?P<late_year>\d{{4}})\b
    | \b(?:(?P<day_first>[0-3]?\d)(?:st|nd|rd|th|er|\.)?[ ](?:of[ ]|de[ ])?)?
      (?P<month>(?a:{_ENGLISH_MONTH})|(?(day_first)[^\W\d]{{3,12}}(?=[ ](?:de[ ])?\d{{4}}\b)|(?!)))\b
      (?(day_first)|(?:\.?[ ](?:the[ ])?(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b)?)
      (?:[.,]?[ ](?:of[ ]|de[ ])?(?P<year>\d{{4}})\b)?""",
    re.IGNORECASE | re.VERBOSE,
)
IN_DIGITS = re.compile(
    rf"""(?P<date>⟪[^⟫]*⟫)
    | (?:(?<![\w)%])(?<![\d)][ ])(?P<minus>[-–]|minus[ ]|negative[ ]))?(?P<currency>[$€£¥][ ]?)?
    (?<![A-Za-z\d_.:/^])(?<!\d,)(?!0\d)
    (?: (?:(?P<whole>\d{{1,9}})[ ]{{1,2}})?(?P<above>\d{{1,15}})/(?P<below>[1-9]\d{{0,14}})
      | (?P<digits> [1-9]\d{{0,2}}(?:,\d\d){{0,5}}(?:[,'\ ]\d{{3}}){{1,9}}
          | [1-9]\d{{0,2}}\.\d{{3}}(?:(?:\.\d{{3}}){{1,9}}|(?=,\d)) | \d{{1,30}} | (?=\.\d) )
        (?P<decimals>\.\d{{1,30}}|,\d\d?)?
        (?:(?:e|[ ]?[x×*][ ]?10\^[{{(]?)(?P<power>[-+]?\d\d?)[}})]?)? )
    (?!\d|[.,/:]\d)
    (?:(?:st|nd|rd|th|[ ](?P<scale>(?ai:{_SCALE}))|(?P<short>k|M|bn|(?(currency)[KmB]|(?!))))\b)?""",
    re.VERBOSE,
)
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(\d{1,15})\}\{(\d{1,15})\}")


def mark_numerals(text: str) -> str:
    """The text with each number as `NUMBER` and each date as `DATE`, and no citation, in linear time."""
    text = _LATEX_FRACTION.sub(r" \1/\2", in_plain_symbols(without_citations(text)))
    text = TIME.sub(_on_twelve_hours, IN_WORDS.sub(_words_as_digits, text))
    return IN_DIGITS.sub(_marked_number, WRITTEN_DATE.sub(_marked_date, text))


def in_plain_symbols(text: str) -> str:
    """The text with one spelling for each symbol, `^` for a superscript, and no `$` round LaTeX."""
    text = _POWER_OR_DOLLARS.sub(lambda found: found[2] or f"^{found[1].translate(_FROM_SUPERSCRIPT)}", text)
    for spelling, plain in _SPELLINGS.items():
        text = text.replace(spelling, plain)
    return text


def _words_as_digits(phrase: re.Match[str]) -> str:
    total = group = 0
    for word in phrase[0].lower().replace("-", " ").split():
        if word in ("hundred", "dozen"):
            group = max(group, 1) * _SCALES[word]
        elif word in _SCALES:
            total, group = total + max(group, 1) * _SCALES[word], 0
        else:
            group += _VALUES.get(word, 0)
    return "1/2" if phrase["half"] else f"{total + group}{' 1/2' if phrase['and_half'] else ''}"


def _on_twelve_hours(time: re.Match[str]) -> str:
    """Both `17:00` and `5 p.m.` become `5:00pm`."""
    hour = int(time[1])
    half = f"{time[3].lower()}m" if time[3] else "pm" if hour > 12 else ""
    return f"{hour - 12 if hour > 12 else hour}:{time[2] or '00'}{half}"


def _marked_date(date: re.Match[str]) -> str:
    """A date that can be read in two ways, such as `04/03/1990`, is left as it is."""
    year = date["ymd_year"] or date["late_year"] or date["year"]
    if date["left"]:
        day, month = int(date["left"]), int(date["right"])
        if date["mark"] == "/" and day != month and max(day, month) <= 12:
            return date[0]
        day, month = (month, day) if month > 12 else (day, month)
    else:
        day = int(date["ymd_day"] or date["day_first"] or date["day"] or 0)
        month = int(date["ymd_month"] or _month_named(date["month"].lower()))
    is_date = 1 <= month <= 12 and day <= 31 and (day or year)
    return f"⟪{int(year) if year else ''}-{month}-{day or ''}⟫" if is_date else date[0]


def _month_named(name: str) -> int:
    """From 1 to 12, or 0 for any other word."""
    english = (number for number, month in enumerate(MONTHS, start=1) if month.startswith(name))
    return next(english, 0) or _foreign_months().get(name, 0)


@cache
def _foreign_months() -> dict[str, int]:
    from babel.dates import get_month_names

    names = (get_month_names("wide", locale=locale) for locale in _MONTH_LOCALES.split())
    return {name.lower(): number for year in names for number, name in year.items()}


def _marked_number(number: re.Match[str]) -> str:
    decimals = (number["decimals"] or ".0")[1:]
    before = number.string[max(number.start() - 24, 0) : number.start()].removesuffix(" ").rpartition(" ")[2]
    follows_a_name = (before.isalpha() and before[0].isupper() and len(before) > 2) or before == "version"
    if number["date"] or (follows_a_name and decimals[1:] == "0" and not number["currency"]):
        return number[0]  # Python 3.10 is not Python 3.1.
    if number["above"]:
        value = int(number["whole"] or 0) + Fraction(int(number["above"]), int(number["below"]))
    else:
        value = Fraction(
            f"{''.join(filter(str.isdigit, number['digits']))}.{decimals}e{number['power'] or 0}"
        )
    value *= (_SCALES | _SHORT_SCALES).get((number["scale"] or number["short"] or "").lower(), 1)
    return f"{number['currency'] or ''}⟦{-value if number['minus'] else value}⟧"
