"""Tiny entailment models, whose answer to every pair is fixed by their labels' probabilities."""

import json
import shutil

import numpy as np
import onnx
from safetensors.numpy import save_file

from citewell_common.onnx_files import onnx_files

_WIDTH = 4
_VOCABULARY = 30522  # of the embedder's tokenizer
_POSITIONS = 64
_LAYER = "encoder.layer.0."
_LINEAR_LAYERS = [
    *(f"{_LAYER}attention.self.{name}" for name in ("query", "key", "value")),
    *(f"{_LAYER}{name}.dense" for name in ("attention.output", "intermediate", "output")),
    "pooler.dense",
]
_NORMS = ["embeddings", f"{_LAYER}attention.output", f"{_LAYER}output"]


def write_entailment_model(folder, probabilities, *, form="safetensors"):
    folder.mkdir(exist_ok=True)
    shutil.copyfile(onnx_files()[1], folder / "tokenizer.json")
    config = {
        "model_type": "bert",
        "hidden_act": "gelu",
        "hidden_size": _WIDTH,
        "num_attention_heads": 1,
        "num_hidden_layers": 1,
        "max_position_embeddings": _POSITIONS,
        "id2label": dict(enumerate(probabilities)),
    }
    (folder / "config.json").write_text(json.dumps(config))
    logits = np.log(np.array(list(probabilities.values()), np.float32))
    if form == "safetensors":
        _write_safetensors(folder / "model.safetensors", logits)
    else:
        _write_onnx(folder / "model.onnx", logits)
    return str(folder)


def _write_safetensors(path, logits):
    shapes = {
        "embeddings.word_embeddings.weight": (_VOCABULARY, _WIDTH),
        "embeddings.position_embeddings.weight": (_POSITIONS, _WIDTH),
        "embeddings.token_type_embeddings.weight": (2, _WIDTH),
        "classifier.weight": (len(logits), _WIDTH),
    }
    for name in _LINEAR_LAYERS:
        shapes |= {f"{name}.weight": (_WIDTH, _WIDTH), f"{name}.bias": _WIDTH}
    for name in _NORMS:
        shapes |= {f"{name}.LayerNorm.weight": _WIDTH, f"{name}.LayerNorm.bias": _WIDTH}
    zeros = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    save_file(zeros | {"classifier.bias": logits}, path)


def _write_onnx(path, logits):
    values = ", ".join(map(str, logits))
    model = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 20]>
        fixed (int64[1, tokens] input_ids, int64[1, tokens] attention_mask) => (float[1, labels] logits) {{
            logits = Constant <value = float[1, {len(logits)}] {{{values}}}> ()
        }}
    """)
    onnx.save(model, path)
