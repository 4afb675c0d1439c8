"""Reading code in any language as tokens, without its own names, comments or layout."""

from collections import Counter
from collections.abc import Iterator

from pygments.lexers import get_lexer_by_name

_OWN_NAMES = {"Name", "Name.Other", "Name.Variable", "Name.Function", "Name.Class"}
_DECLARING = {"function", "func", "fn", "fun", "def", "sub", "class", "let", "const", "var", "val"}
_MEMBER_OF = {".", "->", "::", "?."}
_INDENTED = {"python", "yaml", "make", "haskell", "coffeescript", "nimrod", "fsharp"}


def lexed_tokens(code: str, language: str) -> list[str]:
    """The code's tokens. A piece of a string starts with `'`, and an own name becomes `$` and a number.

    A name is the code's own if it is declared, or if it first stands alone and is then used again.
    """
    lexed = [("", ""), *_lexed(code, language), ("", "")]
    counts = Counter(text for _, text in lexed)
    spellings: dict[str, str] = {}
    tokens = []
    for (kind_before, before), (kind, text), (_, after) in zip(lexed, lexed[1:], lexed[2:], strict=False):
        if kind in _OWN_NAMES and before not in _MEMBER_OF:
            is_declared = before in _DECLARING or kind_before == "Keyword.Type" or kind == "Name.Function"
            is_variable = counts[text] > 1 and after not in ("(", "!", *_MEMBER_OF) and text[0].islower()
            text = spellings.setdefault(text, f"${len(spellings)}" if is_declared or is_variable else text)
        tokens.append(text)
    if language in _INDENTED:
        lines = (line for line in code.splitlines() if line.strip() and not line.lstrip().startswith("#"))
        widths = [len(line) - len(line.lstrip()) for line in lines]
        depths = sorted(set(widths))
        tokens += [f"depth {depths.index(width)}" for width in widths]
    return tokens


def _lexed(code: str, language: str) -> Iterator[tuple[str, str]]:
    """Each token's type and text. Lexers differ in how they group operators, so those are cut up."""
    for types, text in get_lexer_by_name(language).get_tokens(code):
        kind = ".".join(types)
        if kind.startswith("Literal.String"):
            yield kind, "'" + (text[1:-1] if text[:1] == text[-1:] and text[:1] in "\"'" else text)
        elif not kind.startswith("Comment") or kind.startswith("Comment.Preproc"):
            is_operator = kind in ("Operator", "Punctuation") and text not in _MEMBER_OF
            pieces = "".join(text.split()) if is_operator else text.split()
            yield from ((kind, piece) for piece in pieces if piece != ";")
