"""Trains the adapter on a given number of tokens, and saves it as it goes."""

import itertools
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional

from training.examples import Example
from training.model import Model

_WARM_UP_STEPS = 15
_OF_THE_KIND = 0.3
"""The weight of telling a contradiction from silence, beside that of telling either from support."""
_TOKENS_A_CLAIM = 12
_REPORT_STEPS = 25


@dataclass(frozen=True)
class Stage:
    """One run of training."""

    tokens: int
    rate: float
    decay: float
    """The last share of the tokens, over which the rate falls to nothing."""
    stressed: tuple[str, ...] = ()
    """The starts of the names of the scenes that come more often."""
    step_tokens: int = 3000


def loss(model: Model, batch: list[Example], labels: dict[str, int]) -> Tensor:
    """The sums over the batch's claims of three losses: for support, its kind, and the marks."""
    read = [len(example.marks) for example in batch]
    logits, marks = (each.split(read) for each in model([example.ids for example in batch], read))
    return torch.stack([_loss(*each, labels) for each in zip(batch, logits, marks, strict=True)]).sum(0)


def _loss(example: Example, logits: Tensor, marks: Tensor, labels: dict[str, int]) -> Tensor:
    wrong = [labels["contradiction"], labels["neutral"]]
    support = kind = logits.new_zeros(())
    for rows, label in example.claims:
        pooled = (marks[rows].softmax(0) @ logits[rows]).log_softmax(0)
        support = support - (pooled[labels[label]] if label == "entailment" else pooled[wrong].logsumexp(0))
        if label in ("contradiction", "neutral"):
            kind = kind - _OF_THE_KIND * (pooled[labels[label]] - pooled[wrong].logsumexp(0))
    known = torch.tensor(example.marks, device=marks.device).float()
    marked = functional.binary_cross_entropy_with_logits(
        marks, known.clamp(0), (known >= 0).float(), reduction="sum"
    )
    return torch.stack([support, kind, marked / _TOKENS_A_CLAIM])


def tune(model: Model, examples: Iterator[Example], labels: dict[str, int], stage: Stage, out: Path) -> None:
    """Each core takes whole windows of its own, which is faster than sharing every product."""
    trained = list(model.trained().values())
    optimizer = torch.optim.AdamW(trained, betas=(0.9, 0.98), weight_decay=0, fused=True)
    cores = torch.get_num_threads()
    torch.set_num_threads(1)

    def gradients(some: list[Example]) -> tuple[Tensor, tuple[Tensor, ...]]:
        losses = loss(model, some, labels)
        return losses.detach(), torch.autograd.grad(losses.sum(), trained)

    began, recent, claims, tokens = time.monotonic(), [], 0, 0
    with ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        for step in itertools.count(1):
            if (done := tokens / stage.tokens) >= 1:
                break
            batch = _batch(examples, stage.step_tokens)
            losses, found = zip(*pool.map(gradients, _dealt(batch, cores)), strict=True)
            for weight, *each in zip(trained, *found, strict=True):
                weight.grad = torch.stack(each).sum(0)
            torch.nn.utils.clip_grad_norm_(trained, 1)
            optimizer.param_groups[0]["lr"] = stage.rate * min(
                step / _WARM_UP_STEPS, 1, (1 - done) / stage.decay
            )
            optimizer.step()
            recent += losses
            claims += sum(len(example.claims) for example in batch)
            tokens += sum(len(example.ids) for example in batch)
            if step % _REPORT_STEPS == 0:
                means = ", ".join(f"{each:.3f}" for each in torch.stack(recent).sum(0) / claims)
                print(
                    f"{(time.monotonic() - began) / 60:.1f} minutes, {tokens} tokens: losses {means}",
                    flush=True,
                )
                recent, claims = [], 0
                _save(model, out)
    _save(model, out)


def _batch(examples: Iterator[Example], tokens: int) -> list[Example]:
    batch: list[Example] = []
    while sum(len(example.ids) for example in batch) < tokens:
        batch.append(next(examples))
    return batch


def _dealt(batch: list[Example], cores: int) -> list[list[Example]]:
    """Shares of about equal work. Attention makes a long window cost more for each token."""
    shares: list[list[Example]] = [[] for _ in range(cores)]
    for example in sorted(batch, key=lambda example: -len(example.ids)):
        min(shares, key=lambda share: sum(len(each.ids) ** 1.2 for each in share)).append(example)
    return [share for share in shares if share]


def _save(model: Model, out: Path) -> None:
    partial = out.with_suffix(".partial")
    save_file({name: value.detach().half().cpu() for name, value in model.trained().items()}, partial)
    partial.replace(out)
