"""Citation markers, whose numbers are no part of what a text says."""

import re

_SOURCE = r"(?i:\^|(?:doc(?:ument)?|source|ref|cite|citation|passage)[ :_]{0,2})"
_NUMBERS = r"\d{1,3}(?:[,–-][ ]?\d{1,3}){0,9}"
# The brackets of "it is [1, 5]" and "a[0]" hold a value, and are kept.
_MARKER = re.compile(
    rf"""(?P<value>(?:\b(?:is|are|was|be|of|in|to|on|and|or|interval|range|list|array|returns?)[ ]
                    | \b[a-z]{{1,3}} | sqrt | [=:(\[][ ]? | \A\W{{0,3}})\[{_NUMBERS}\])
    | [ ]?(?: 【(?:[^【】\n]{{0,40}}†[^【】\n]{{0,200}}|{_NUMBERS})】
            | \ue200[^\ue200\ue201]{{0,200}}\ue201
            | :?contentReference\[oaicite:\d{{1,3}}\](?:\{{index=\d{{1,3}}\}})?
            | \({_SOURCE}\d{{1,3}}\) | \[{_SOURCE}\d{{1,3}}(?:,[ ]?{_SOURCE}?\d{{1,3}}){{0,9}}\]
            | (?<!\],)(?<!\],[ ])(?:<sup>)?\[{_NUMBERS}\](?:,?[ ]?\[{_NUMBERS}\]){{0,19}}+
              (?:</sup>|\(https?://[^\s()]{{1,300}}\))?(?![\w\[(\]]|[ ]?[=+*]) )""",
    re.VERBOSE,
)


def without_citations(text: str) -> str:
    """The text without markers such as `[1][3]`, `[doc2]` and `【4:0†source】`."""
    return _MARKER.sub(r"\g<value>", text)


def markers(text: str) -> list[re.Match[str]]:
    """Each marker, or run of markers, in order."""
    return [found for found in _MARKER.finditer(text) if not found["value"]]
