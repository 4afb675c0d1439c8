"""Text to token ids, safely for any Python string."""

import re
from pathlib import Path

from tokenizers import Tokenizer as FastTokenizer

from nli_onnx.windows import Template

_SURROGATE = re.compile("[\ud800-\udfff]")


class Tokenizer:
    """The model's own tokenizer, except that text can never spell a control token such as [SEP].

    `template` holds the control tokens that the model expects around a pair.
    """

    def __init__(self, file: Path) -> None:
        self._tokenizer = FastTokenizer.from_file(str(file))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        # The vocabulary itself holds these pieces, so they are undone after encoding, not before.
        self._spelled_out = {
            token_id: [piece for part in re.findall(r"\w+|\W", token.content) for piece in self._ids(part)]
            for token_id, token in self._tokenizer.get_added_tokens_decoder().items()
            if token.special and token.content not in ("[UNK]", "<unk>")
        }
        pair = self._tokenizer.encode("a", "b")
        first, second = ([at for at, text in enumerate(pair.sequence_ids) if text == each] for each in (0, 1))
        self.template = Template(
            start=tuple(pair.ids[: first[0]]),
            middle=tuple(pair.ids[first[-1] + 1 : second[0]]),
            end=tuple(pair.ids[second[-1] + 1 :]),
        )

    def encode(self, text: str) -> list[int]:
        """Ids of the text alone, with no [CLS] or [SEP]. Thread-safe."""
        ids = self._ids(_SURROGATE.sub("\ufffd", text))
        if self._spelled_out.keys().isdisjoint(ids):
            return ids
        return [piece for token_id in ids for piece in self._spelled_out.get(token_id, [token_id])]

    def encode_with_offsets(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """The same ids, and where each one's characters stand in the text."""
        encoding = self._tokenizer.encode(_SURROGATE.sub("\ufffd", text), add_special_tokens=False)
        pieces = [self._spelled_out.get(token_id, [token_id]) for token_id in encoding.ids]
        offsets = [span for span, each in zip(encoding.offsets, pieces, strict=True) for _ in each]
        return [piece for each in pieces for piece in each], offsets

    def _ids(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        return ids
