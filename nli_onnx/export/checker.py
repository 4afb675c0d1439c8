"""The steps of the checker's export: fetch its checkpoint, merge the adapter, write the graph, compare."""

import tempfile
from pathlib import Path

from tokenizers import Tokenizer as FastTokenizer

from nli_onnx.checker.engine import Checker, one_claim, plan_check
from nli_onnx.checker.models import CHECKPOINT, REVISION, name_of
from nli_onnx.engine import padded
from nli_onnx.export import parity, texts
from nli_onnx.export.adapter import read_checker
from nli_onnx.export.checkpoint import fetch
from nli_onnx.export.fp16 import to_fp16
from nli_onnx.export.int8 import to_int8
from nli_onnx.export.pipeline import batches_of
from nli_onnx.manifest import FILES, POSITION_BLOCKS, TOKENIZER_FILE, KnownPair, Manifest
from nli_onnx.models import Progress
from nli_onnx.session import open_session
from nli_onnx.tokenizer import Tokenizer


def build(adapter: str, folder: Path, precision: str, report: Progress) -> None:
    """Fills an empty folder with the checker. Raises `NliError` if it drifts from its own fp32 graph."""
    report(f"Loading {CHECKPOINT}, which the checker is made from")
    checkpoint = fetch(CHECKPOINT, REVISION)
    FastTokenizer.from_file(str(checkpoint.folder / TOKENIZER_FILE)).save(
        str(folder / TOKENIZER_FILE), pretty=False
    )
    tokenizer, max_tokens = Tokenizer(folder / TOKENIZER_FILE), checkpoint.config["max_position_embeddings"]
    (cls_id,), (sep_id,) = tokenizer.template.start, tokenizer.template.end
    model = read_checker(checkpoint, Path(adapter), sep_id)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        answers = _answers(model.write(Path(scratch)).parent, tokenizer, max_tokens)
        if precision == "int8":
            batches = batches_of(tokenizer, texts.calibration_pairs(), POSITION_BLOCKS)
            model = to_int8(model, batches, Path(scratch), report)
        elif precision == "fp16":
            model = to_fp16(model)
    report("Writing the ONNX graph")
    model.write(folder)
    Manifest(
        model=name_of(Path(adapter)),
        revision=checkpoint.revision,
        precision=precision,
        max_tokens=max_tokens,
        cls_id=cls_id,
        sep_id=sep_id,
        known_pairs=parity.for_self_check(answers),
        file_sizes={file: (folder / file).stat().st_size for file in FILES},
        task="checker",
    ).write(folder)
    drift = parity.check_parity(Checker(folder), precision, answers)
    report(f"Matches its own fp32 graph: probabilities differ by {drift:.4f} on average")


def _answers(graph: Path, tokenizer: Tokenizer, max_tokens: int) -> list[KnownPair]:
    """What the fp32 graph in that folder says of the check pairs."""
    session = open_session(graph, "cpu", "fp32")
    answers = []
    for pair in texts.check_pairs():
        plan = plan_check(one_claim(*pair), tokenizer, max_tokens)
        (found,) = plan.judge(
            [session.run(None, padded([window], POSITION_BLOCKS))[0] for window in plan.windows]
        )
        answers.append(KnownPair(*pair, [found.contradiction, found.entailment, found.neutral]))
    return answers
