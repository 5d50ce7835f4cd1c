"""The encoders that load from safetensors. All are BERT, with other names and small changes."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class LayerNames:
    """Of the tensors in one layer. The defaults are BERT's."""

    prefix: str = "encoder.layer"
    query: str = "attention.self.query"
    key: str = "attention.self.key"
    value: str = "attention.self.value"
    attention_output: str = "attention.output.dense"
    attention_norm: str = "attention.output.LayerNorm"
    intermediate: str = "intermediate.dense"
    output: str = "output.dense"
    output_norm: str = "output.LayerNorm"


@dataclass(frozen=True)
class Architecture:
    prefix: str  # of the encoder's tensors, in a model that has a head
    layer: LayerNames = field(default_factory=LayerNames)
    first_position: int = 0
    has_token_types: bool = True
    has_relative_bias: bool = False
    has_disentangled_attention: bool = False  # in place of an embedding for each position
    # A classifier scores its first token with two layers, and an ONNX operator between them.
    head: tuple[str, str, str] = ("classifier.dense", "Tanh", "classifier.out_proj")
    config_names: dict[str, str] = field(default_factory=dict)  # BERT's name for each that differs


# RoBERTa counts positions from the one after its padding token's id, which is 1.
_ROBERTA = Architecture("roberta.", first_position=2)

# By the `model_type` in config.json.
ARCHITECTURES = {
    "bert": Architecture("bert.", head=("pooler.dense", "Tanh", "classifier")),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "camembert": _ROBERTA,
    "mpnet": replace(
        _ROBERTA,
        prefix="mpnet.",
        layer=LayerNames(
            query="attention.attn.q",
            key="attention.attn.k",
            value="attention.attn.v",
            attention_output="attention.attn.o",
            attention_norm="attention.LayerNorm",
        ),
        has_token_types=False,
        has_relative_bias=True,
    ),
    "deberta-v2": Architecture(  # v3 has the same type
        "deberta.",
        layer=LayerNames(
            query="attention.self.query_proj",
            key="attention.self.key_proj",
            value="attention.self.value_proj",
        ),
        has_disentangled_attention=True,
        head=("pooler.dense", "Gelu", "classifier"),
    ),
    "distilbert": Architecture(
        "distilbert.",
        layer=LayerNames(
            prefix="transformer.layer",
            query="attention.q_lin",
            key="attention.k_lin",
            value="attention.v_lin",
            attention_output="attention.out_lin",
            attention_norm="sa_layer_norm",
            intermediate="ffn.lin1",
            output="ffn.lin2",
            output_norm="output_layer_norm",
        ),
        has_token_types=False,
        head=("pre_classifier", "Relu", "classifier"),
        config_names={
            "dim": "hidden_size",
            "n_heads": "num_attention_heads",
            "n_layers": "num_hidden_layers",
            "activation": "hidden_act",
        },
    ),
}
