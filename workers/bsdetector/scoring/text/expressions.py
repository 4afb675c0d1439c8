"""The value of a mathematical expression in LaTeX or plain text, such as `\\frac{3\\pi}{4}` or `3*pi/4`.

SymPy's parsers hand their text to `eval`, and work out `9^9^9^9` exactly. So the text is cut into known
tokens, which mpmath works out within fixed limits. mpmath is imported on first use.
"""

import re
from functools import cache
from typing import Any

DIGITS = 150
"""The precision of every value."""
FUNCTIONS = "asin|acos|atan|sinh|cosh|tanh|sin|cos|tan|cot|sec|csc|sqrt|cbrt|exp|ln|log"
"""A pattern for the functions' names, which are mpmath's too."""

_LARGEST = 10**100
_LARGEST_EXPONENT = 1000
_CLOSING = {"(": ")", "{": "}", "[": "]", "|": "|"}
_SPELLINGS = {"**": "^", "×": "*", "\\div": "/", "÷": "/", "arc": "a", "√": "\\sqrt", "π": "\\pi"}
_SPELLINGS |= {"∞": "\\infty", "θ": "\\theta", "dfrac": "frac", "tfrac": "frac", "\\": " "}
_TOKEN = re.compile(
    r"(?P<whole>\d+) ?(?:frac\{(\d+)\}\{(\d+)\}| (\d+)/(\d+))|frac ?(\d)(\d)"
    rf"|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d\d?(?!\d))?|{FUNCTIONS}|frac|pi|infty|alpha|beta|theta|lambda|\S"
)


class Expression:
    """An expression's `value`, an mpmath number, where each of its `variables` has one fixed by `point`.

    Odd points are negative. The caller bounds the text's length. Raises `ValueError` for text that is no
    expression, and `ArithmeticError` for a value that is undefined or too large.
    """

    def __init__(self, text: str, point: int) -> None:
        for spelling, plain in _SPELLINGS.items():
            text = text.replace(spelling, plain)
        self._tokens = ["", *reversed([token for found in _TOKEN.finditer(text) for token in _tokens(found)])]
        self._point = point
        self.variables: set[str] = set()
        self.value = self._sum()
        if self._tokens != [""]:
            raise ValueError("not an expression")

    def _take(self, *tokens: str) -> str:
        return self._tokens.pop() if self._tokens[-1] in tokens else ""

    def _sum(self) -> Any:
        value = self._product()
        while self._tokens[-1] in ("+", "-"):
            value += self._product()
        return value

    def _product(self) -> Any:
        value = self._power()
        while (sign := self._take("*", "/")) or self._tokens[-1].isalpha() or self._tokens[-1] in ("(", "{"):
            value = value / self._power() if sign == "/" else value * self._power()
        return value

    def _power(self) -> Any:
        if sign := self._take("+", "-"):
            return -self._power() if sign == "-" else self._power()
        value = self._atom()
        if self._take("!"):
            value = context().factorial(_limited(value, _LARGEST_EXPONENT))
        if self._take("^"):
            value **= _limited(self._power(), _LARGEST_EXPONENT)
        return _limited(value, _LARGEST)

    def _atom(self) -> Any:
        mp, token = context(), self._tokens[-1] and self._tokens.pop()
        if token in _CLOSING:
            value = self._sum()
            if not self._take(_CLOSING[token]):
                raise ValueError("a bracket is not closed")
            return abs(value) if token == "|" else value
        if token == "frac":
            return self._atom() / self._atom()
        if token in FUNCTIONS.split("|"):
            return self._call(token)
        if token in (constants := {"pi": mp.pi, "e": mp.e, "i": mp.j, "infty": mp.inf}):
            return +constants[token]
        if not token.isalpha():
            return mp.mpf(token)
        self.variables.add(token)
        return (-1) ** self._point * (mp.frac(mp.sqrt(sum(map(ord, token)) + 0.5) * (self._point + 7)) + 0.25)

    def _call(self, function: str) -> Any:
        """Reads the rest of `sqrt[3]{x}`, `log_2 8`, `sin^2 x` or `sin 2x`."""
        mp = context()
        if function == "sqrt":
            degree = _limited(self._atom(), _LARGEST_EXPONENT) if self._tokens[-1] == "[" else 2
            return self._atom() ** (mp.one / degree)
        divisor = mp.ln(self._atom()) if function == "log" and self._take("_") else 1
        power = _limited(self._atom(), _LARGEST_EXPONENT) if self._take("^") else 1
        is_bare, argument = self._tokens[-1] not in _CLOSING, self._atom()
        while is_bare and self._tokens[-1].isalpha() and self._tokens[-1] not in FUNCTIONS.split("|"):
            argument *= self._atom()
        limit = _LARGEST if function in ("ln", "log", "cbrt") else _LARGEST_EXPONENT
        return (getattr(mp, function)(_limited(argument, limit)) / divisor) ** power


def _tokens(found: re.Match[str]) -> list[str]:
    """A mixed number such as `2 1/2`, and `frac12`, become tokens in brackets."""
    parts = [part for part in found.groups()[1:] if part]
    return ["(", found["whole"] or "0", "+", parts[0], "/", parts[1], ")"] if parts else [found[0]]


def _limited(value: Any, limit: int) -> Any:
    if value and abs(value) != context().inf and not 1 / _LARGEST**3 < abs(value) <= limit:
        raise OverflowError
    return value


@cache
def context() -> Any:
    """An mpmath context of our own, so that the precision of other users of mpmath stays as it is."""
    from mpmath import MPContext

    mp = MPContext()
    mp.dps = DIGITS
    return mp
