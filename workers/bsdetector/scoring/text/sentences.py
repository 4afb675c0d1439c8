"""Sentences as text."""

from nli_onnx.sentences import sentences as sentence_spans


def sentences(text: str) -> list[str]:
    """The sentences, headings and list items of a text, each spelled as in the text."""
    return [text[start:end] for start, end in sentence_spans(text)]


def as_sentence(text: str, mark: str = ".") -> str:
    """The text with a closing mark. NLI models seldom see entailment in a text that has none."""
    return text + mark if text[-1:].isalnum() else text
