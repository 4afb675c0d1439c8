"""Which sets the checker trains on, how much of each, and the endless stream of examples that follows."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TypeVar

from nli_onnx.tokenizer import Tokenizer
from training.altered import altered
from training.examples import Example, Response, examples, is_held_out, joined, read_groups
from training.scenes import FOLDER, read_scenes

T = TypeVar("T")


@dataclass(frozen=True)
class Share:
    """How one set is drawn from."""

    tokens: float
    """Its weight among all the tokens that are trained on."""
    max_tokens: int = 320
    """Its longest window. Short ones are cheaper, and do for a response of one sentence."""
    claims: int = 1
    """How many of its responses are joined into one, where each is a single claim."""
    altered: float = 0
    """The share of its responses that get faults which a rule makes."""


SCENES = Share(42, 512)
PUBLIC = {
    "rag_qa": Share(12, 512, altered=0.35),
    "rag_summary": Share(10, 512, altered=0.5),
    "rag_data": Share(16, 512, altered=0.15),
    "bump": Share(3, 320),
    "defacto": Share(3, 256),
    "factcg": Share(2, claims=2),
    "wice": Share(2.5),
    "fm2": Share(2, claims=4),
    "infotabs": Share(2, claims=5),
    "quintd": Share(1.5, 400),
    "sgd": Share(1.5),
    "fetaqa": Share(1.5, claims=2),
    "d2t_eval": Share(1, 512),
    "tabfact": Share(1, claims=4),
    "begin": Share(1),
    "fever_symmetric": Share(0.5, claims=2),
    "e2e": Share(0.3),
    "sharc": Share(0.2),
}


def find(folder: Path, name: str) -> Path:
    """The file of a public set, anywhere under the folder."""
    for path in folder.rglob(f"{name}.jsonl*"):
        return path
    raise SystemExit(f"{folder} has no {name}.jsonl or {name}.jsonl.gz.")


def stream(folder: Path, tokenizer: Tokenizer, random: Random, stressed: Sequence[str]) -> Iterator[Example]:
    """Examples of all the sets, in their shares. The `stressed` scenes come three times as often."""
    sources = [(SCENES, _of_scenes(random, stressed))]
    sources += [(share, _of_set(find(folder, name), share, random)) for name, share in PUBLIC.items()]
    spent = [0.0] * len(sources)
    while True:
        turn = spent.index(min(spent))
        share, responses = sources[turn]
        for response in next(responses):
            for example in examples(response, tokenizer, share.max_tokens):
                spent[turn] += len(example.ids) / share.tokens
                yield example


def _of_scenes(random: Random, stressed: Sequence[str]) -> Iterator[Sequence[Response]]:
    scenes = [
        scene
        for path in sorted(FOLDER.glob("*.txt"))
        for name, scene in read_scenes(path).items()
        if not is_held_out(name)
        for _ in range(3 if name.startswith(tuple(stressed)) else 1)
    ]
    return (scene.twins(random) for scene in _shuffled(scenes, random))


def _of_set(path: Path, share: Share, random: Random) -> Iterator[Sequence[Response]]:
    """A wrong and a right response to one context, where there are both: twins teach most side by side."""
    groups = [group for name, group in read_groups(path).items() if not is_held_out(name)]
    for group in _shuffled(groups, random):
        if share.claims > 1:
            yield [joined(random.sample(group, min(share.claims, len(group))))]
            continue
        mixed = random.sample(group, len(group))
        other = next((each for each in mixed if bool(each.faults) != bool(mixed[0].faults)), mixed[-1])
        drawn = dict.fromkeys([mixed[0], other])
        yield [altered(each, random) if random.random() < share.altered else each for each in drawn]


def _shuffled(items: list[T], random: Random) -> Iterator[T]:
    return itertools.chain.from_iterable(random.sample(items, len(items)) for _ in itertools.count())
