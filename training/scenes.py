"""Scenes, each of which gives many responses with their wrong words known. `SCENES.md` has the format.

`python -m training.scenes FILE...` checks the files, and prints one response of each scene.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from random import Random

from nli_onnx import Passage
from training.examples import Fault, Response

FOLDER = Path(__file__).with_name("scenes")

_SLOT = re.compile(r"«(\w+)\|([^«»]*)»")
_LINE = re.compile(r"^([SUATCR]): ?(.*?)\s*(?=^[SUATCR]:|\Z)", re.DOTALL | re.MULTILINE)
_CALL = re.compile(r"([\w.-]+\(.*?\))\s*=>\s*(.*)", re.DOTALL)
_ROLES = {"S": "system", "U": "user", "A": "assistant", "C": "passage", "T": "tool"}


@dataclass(frozen=True)
class Scene:
    """What the assistant saw, as marked lines, and its replies. `sizes` has each slot's number of options."""

    seen: list[tuple[str, str]]
    replies: list[str]
    sizes: dict[str, int]

    @classmethod
    def parse(cls, text: str) -> "Scene":
        """Raises `ValueError` for a scene with no reply, or with slots that do not match."""
        lines = _LINE.findall(text)
        sizes: dict[str, int] = {}
        for mark, line in sorted(lines, key=lambda each: each[0] == "R"):
            if re.search("[«»]", _SLOT.sub("", line)):
                raise ValueError("a broken slot")
            for slot, options in _SLOT.findall(line):
                size = options.count("|") + 1
                if slot != "x" and (sizes.get(slot) if mark == "R" else sizes.setdefault(slot, size)) != size:
                    raise ValueError(f"slot {slot} does not match the context")
        if not (replies := [line for mark, line in lines if mark == "R"]):
            raise ValueError("no reply")
        return cls([each for each in lines if each[0] != "R"], replies, sizes)

    def twins(self, random: Random, wrong_share: float = 0.5) -> tuple[Response, Response]:
        """Two responses that differ in some slots, each of which is right in one and wrong in the other."""
        template = random.choice(self.replies)
        slots = sorted({slot for slot, _ in _SLOT.findall(template)})
        changed = [slot for slot in slots if random.random() < wrong_share] or slots[:1]
        cut = 0 if random.random() < 0.5 else random.randint(0, len(changed))
        random.shuffle(changed)
        said = {slot: random.randrange(size) for slot, size in self.sizes.items()}
        other = {
            slot: (said[slot] + random.randrange(1, max(size, 2))) % size for slot, size in self.sizes.items()
        }
        first, second = (
            self.response(
                template, said | {slot: other[slot] for slot in wrong if slot != "x"}, said, "x" in wrong
            )
            for wrong in (changed[:cut], changed[cut:])
        )
        return first, second

    def response(self, template: str, seen: dict[str, int], said: dict[str, int], invents: bool) -> Response:
        """The reply with the options `said`, in a context that has the options `seen`."""
        text, faults, end = "", [], 0
        for slot in _SLOT.finditer(template):
            text += template[end : slot.start()]
            options, end = slot[2].split("|"), slot.end()
            option = options[0] * invents if slot[1] == "x" else options[said[slot[1]]]
            if option.strip() and (slot[1] == "x" or option != options[seen[slot[1]]]):
                is_absent = slot[1] == "x" or not options[seen[slot[1]]].strip()
                faults.append(
                    Fault(len(text), len(text) + len(option), "neutral" if is_absent else "contradiction")
                )
            if not option and template[end : end + 1] in " \n":
                text = text.removesuffix(" ")
            text += option
        return Response(self._passages(seen), text + template[end:], tuple(faults))

    def _passages(self, seen: dict[str, int]) -> tuple[Passage, ...]:
        """In the order that scoring gives them: retrieved passages stand before the last user turn."""
        found: list[Passage] = []
        for mark, line in self.seen:
            text = _SLOT.sub(lambda slot: slot[2].split("|")[seen.get(slot[1], 0)], line).strip()
            if mark == "T" and (call := _CALL.match(text)):
                found += [Passage(call[1], "call"), Passage(call[2], "tool")]
            elif text:
                found.append(Passage(text, _ROLES[mark]))
        turns = [each for each in found if each.role != "passage"]
        last = max((at for at, each in enumerate(turns) if each.role == "user"), default=0)
        return (*turns[:last], *(each for each in found if each.role == "passage"), *turns[last:])


def read_scenes(path: Path) -> dict[str, Scene]:
    """The scenes of a file by name, such as `rag-1-7`. Raises `ValueError`, which names a broken one."""
    scenes = {}
    for number, text in enumerate(re.split(r"^===.*\n", path.read_text("utf-8"), flags=re.MULTILINE)[1:], 1):
        try:
            scenes[f"{path.stem}-{number}"] = Scene.parse(text)
        except ValueError as error:
            raise ValueError(f"{path.name}, scene {number}: {error}") from None
    return scenes


if __name__ == "__main__":
    for file in sys.argv[1:]:
        for name, scene in read_scenes(Path(file)).items():
            print(name, scene.twins(Random(0))[1])
