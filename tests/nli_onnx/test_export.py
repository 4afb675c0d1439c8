"""The numbers of each precision, against PyTorch and optimum's export."""

import json
from dataclasses import replace
from importlib.resources import files

import numpy as np
import onnx
import pytest
import torch
import transformers
from safetensors.numpy import save_file

from nli_onnx import Engine, NliError
from nli_onnx.engine import softmax
from nli_onnx.export import parity, pipeline, texts
from nli_onnx.export.attention import position_buckets
from nli_onnx.export.checkpoint import fetch
from nli_onnx.export.fp16 import scaled_to_fit
from nli_onnx.export.graph import Graph
from nli_onnx.export.lean import Dense, Norm, read_deberta
from nli_onnx.export.process import ExportJob
from nli_onnx.export.rounding import round_weights
from nli_onnx.export.source import load_source
from nli_onnx.session import open_session
from tests.nli_onnx.checkpoints import variant

pytestmark = pytest.mark.filterwarnings("ignore")  # optimum uses torch's older tracer, which warns a lot

SENTENCES = [text for pair in texts.check_pairs()[40:-1] for text in pair]
PAIRS = [
    ("", ""),
    ("Paris", "Rome"),
    ("It costs five euros.", "It is cheap."),
    ("Zoë's café opened in 1999.", "It opened in the nineties, on a quiet street by the harbour."),
    (" ".join(SENTENCES)[:900], " ".join(SENTENCES[::-1])[:800]),  # reaches the logarithmic buckets
]


def pytorch(source, pairs):
    batches = (dict(source.tokenizer([pair], return_tensors="np")) for pair in pairs)
    return softmax(np.concatenate([source.logits(batch) for batch in batches]))


def export(source, scratch, precision, **options):
    """Exports in this process, and gives the folder and the steps that were reported."""
    folder, steps = scratch / "out", []
    folder.mkdir()
    pipeline.ModelExport(ExportJob("nli", str(source), precision, **options), folder, steps.append).run()
    return folder, steps


def assert_matches(folder, expected, tolerance):
    engine = Engine(folder)
    padded_together = engine.run([plan.windows[0] for plan in engine.plan(PAIRS)])
    np.testing.assert_allclose(padded_together, expected, atol=tolerance)
    np.testing.assert_allclose(
        [each.probabilities for each in engine.predict(PAIRS)], expected, atol=tolerance
    )


def test_text_is_tokenized_as_the_original_does(engine, original):
    for pair, plan in zip(PAIRS[1:], engine.plan(PAIRS[1:]), strict=True):
        assert list(plan.windows[0]) == original.tokenizer(*pair)["input_ids"]


def test_every_distance_has_the_original_bucket(original):
    relative = original.model.deberta.encoder.get_rel_pos(torch.empty(513, 1))[0].numpy()
    expected = np.concatenate([relative[0, ::-1], relative[1:, 0]]) + 256
    np.testing.assert_array_equal(position_buckets(512, 256, 512), expected.clip(0, 511))


def test_int8_matches_pytorch(original, nli_folder):
    assert_matches(nli_folder, pytorch(original, PAIRS), 0.05)


@pytest.mark.parametrize(
    ("precision", "tolerance", "reference"),
    [("fp32", 1e-4, "optimum's export"), ("fp16", 0.005, "its own fp32 graph")],
)
def test_floats_match_pytorch(
    original, trained_folder, tmp_path, monkeypatch, precision, tolerance, reference
):
    monkeypatch.setattr(pipeline, "_has_extra", lambda: precision == "fp32")
    folder, steps = export(trained_folder, tmp_path, precision)
    assert steps[-1].startswith(f"Matches {reference}")
    assert_matches(folder, pytorch(load_source(fetch(str(trained_folder))), PAIRS), tolerance)


def test_recorded_logits_are_pytorchs_and_only_for_the_same_files(checkpoint, original, trained_folder):
    recorded = softmax(parity.recorded_logits(checkpoint))
    np.testing.assert_allclose(recorded[::8], pytorch(original, texts.check_pairs()[::8]), atol=1e-4)
    assert parity.recorded_logits(fetch(str(trained_folder))) is None
    for name, entry in json.loads(
        files("nli_onnx.export").joinpath(parity.RECORDED_FILE).read_text()
    ).items():
        assert len(entry["logits"]) == len(texts.check_pairs(multilingual="multilingual" in name))


def test_a_model_that_drifts_is_refused(checkpoint, engine):
    pairs, expected = texts.check_pairs()[:16], softmax(parity.recorded_logits(checkpoint))[:16]
    assert parity.check_parity(engine, "int8", pairs, expected) < 0.02
    expected[0] = np.roll(expected[0], 1)
    with pytest.raises(NliError, match=r"drifts from the original.*fp32"):
        parity.check_parity(engine, "int8", pairs, expected)


def test_no_int8_weights_can_saturate_avx2(nli_folder):
    graph = onnx.load(nli_folder / "model.onnx").graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    products = [node for node in graph.node if node.op_type == "MatMulIntegerToFloat"]
    assert len(products) == 4 * 12
    for node in products:
        codes = onnx.numpy_helper.to_array(weights[node.input[1]]).astype(np.int32)
        assert 255 * np.abs(codes[0::2] + codes[1::2]).max() < 2**15


def test_calibrated_rounding_beats_nearest_on_new_inputs():
    normal = np.random.default_rng(0).standard_normal
    weight = normal((128, 64))
    inputs = normal((2000, 8)) @ normal((8, 128)) + 1
    codes, steps, bias = round_weights(weight, inputs[:1000])
    new = inputs[1000:]
    error = new @ (codes * steps - weight) + bias
    nearest_error = new @ ((weight / steps).round() * steps - weight)
    assert np.linalg.norm(error) < np.linalg.norm(nearest_error) / 2


class Rounded(Graph):
    """Rounds each result to a half float, as a GPU does. ONNX Runtime would widen them on a CPU."""

    def _add(self, operator, *inputs, **attributes):
        output = super()._add(operator, *inputs, **attributes)
        if operator in ("MatMul", "FusedMatMul", "Gelu", "LayerNormalization", "Softmax"):
            half = super()._add("Cast", output, to=onnx.TensorProto.FLOAT16)
            return super()._add(
                "Cast", super()._add("Reshape", half, self.Shape(half)), to=onnx.TensorProto.FLOAT
            )
        return output


def test_all_layers_match_in_half_arithmetic(checkpoint, original, tmp_path, monkeypatch):
    monkeypatch.setattr("nli_onnx.export.lean.Graph", Rounded)
    read_deberta(checkpoint).write(tmp_path)
    found = softmax(parity.graph_logits(tmp_path, original.batches(PAIRS[1:4])))
    assert 1e-6 < np.abs(found - pytorch(original, PAIRS[1:4])).max() < 0.01


def test_fp16_survives_the_worst_input_within_its_bound(tmp_path):
    weight = np.linspace(1, 3, 4 * 64, dtype=np.float32).reshape(4, 64).T
    worst, residual = np.full((1, 64), 3e4, np.float32), np.array([[6e4, 0, -6e4, 0]], np.float32)
    norm = Norm(np.ones(4, np.float32), np.zeros(4, np.float32), 1e-7)
    dense, norm = scaled_to_fit(Dense(weight, norm.bias), worst[0], norm)
    assert np.isfinite(worst.astype(np.float16) @ dense.weight).all()
    g = Graph(tmp_path)
    result = norm(g, dense(g, worst.astype(np.float16)), residual.astype(np.float16))
    g.save({"result": g.Cast(result, to=onnx.TensorProto.FLOAT)})
    (found,) = open_session(tmp_path, "cpu", "fp16").run(None, {})
    exact = worst @ weight + residual
    np.testing.assert_allclose(found, (exact - exact.mean()) / exact.std(), atol=0.003)


@pytest.mark.parametrize("multilingual", [False, True])
def test_calibration_and_check_share_no_text(multilingual):
    calibration = {text for pair in texts.calibration_pairs(multilingual=multilingual) for text in pair}
    assert calibration.isdisjoint(
        text for pair in texts.check_pairs(multilingual=multilingual) for text in pair
    )


@pytest.mark.parametrize(
    ("kind", "labels", "controls", "template"),
    [
        (
            "bert",
            ["entailment", "not_entailment"],
            ["[PAD]", "[CLS]", "[SEP]"],
            "[CLS] $A [SEP] $B:1 [SEP]:1",
        ),
        (
            "roberta",
            ["neutral", "entailment", "contradiction"],
            ["<s>", "<pad>", "</s>"],
            "<s> $A </s> </s> $B </s>",
        ),
    ],
)
def test_optimum_exports_other_classifiers(original, tmp_path, kind, labels, controls, template):
    """Each is tiny and untrained, with weights large enough for any wrong token or token type to show."""
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    words = sorted({word for pair in PAIRS + texts.check_pairs() for word in " ".join(pair).split()})
    vocabulary = {word: index for index, word in enumerate([*controls, "[UNK]", *words])}
    backend = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    backend.post_processor = processors.TemplateProcessing("$A", template, list(vocabulary.items())[:3])
    pad = next(token for token in controls if "pad" in token.lower())
    inputs = ["input_ids", "attention_mask", *["token_type_ids"] * (kind == "bert")]
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token=pad, model_input_names=inputs
    )
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(vocabulary), id2label=dict(enumerate(labels)), initializer_range=0.3, **sizes
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForSequenceClassification.from_config(config).eval().requires_grad_(False)
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "source")

    folder, _ = export(tmp_path / "source", tmp_path, "int8", or_fp32=True)
    own = np.concatenate(
        [model(**tokenizer([pair], return_tensors="pt")).logits.softmax(1) for pair in PAIRS]
    )
    expected = own[:, ::-1] if len(labels) == 3 else np.pad(own[:, ::-1], [(0, 0), (0, 1)])
    assert_matches(folder, expected, 1e-4)
    assert Engine(folder).version == "source:fp32"


def test_a_model_with_two_labels_is_never_neutral(checkpoint):
    two = replace(checkpoint, config={"id2label": {"0": "not_entailment", "1": "ENTAILMENT"}})
    matrix, bias = two.label_map()
    assert softmax(np.log([[0.2, 0.8]]) @ matrix + bias)[0] == pytest.approx([0.2, 0.8, 0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "bert"}, "not a DeBERTa-v3 model, so it has no int8"),
        ({"conv_kernel_size": 3}, "not a DeBERTa-v3"),
        ({"id2label": {"0": "LABEL_0", "1": "LABEL_1"}}, "has the labels label_0, label_1"),
        ({"id2label": {"0": "entailment", "1": "entailment"}}, "has the labels"),
        ({"num_hidden_layers": 13}, "lacks the weights deberta.encoder.layer.12"),
    ],
)
def test_unsuitable_models_are_refused(checkpoint, tmp_path, monkeypatch, change, message):
    monkeypatch.setattr(pipeline, "_has_extra", lambda: False)
    with pytest.raises(NliError, match=message):
        export(variant(checkpoint, tmp_path, **change), tmp_path, "int8")


def test_a_folder_with_no_weights_is_refused(checkpoint, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(checkpoint.config))
    with pytest.raises(NliError, match="Cannot load"):
        export(tmp_path, tmp_path, "int8")


def test_weights_in_bfloat16_are_read(checkpoint, tmp_path):
    import ml_dtypes

    save_file({"weight": np.array([1.5, -2], ml_dtypes.bfloat16)}, tmp_path / "model.safetensors")
    assert replace(checkpoint, folder=tmp_path).tensor("weight").tolist() == [1.5, -2]
