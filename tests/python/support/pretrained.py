"""Tiny checkpoints of each architecture, with seeded weights, and what transformers gives for them.

`pretrained.npz` has the names and shapes of their weights, and their outputs. Running
`tests/python/originals/test_architectures.py` as a script records it anew.
"""

import json
import struct
import zlib
from functools import cache
from pathlib import Path

import numpy as np

RECORDED = Path(__file__).with_suffix(".npz")

VOCABULARY, POSITIONS, PAD = 41, 200, 1
LABELS = {"id2label": {"0": "a", "1": "b", "2": "c"}}

_LAYERS = {"hidden_size": 18, "num_attention_heads": 3, "num_hidden_layers": 2}
_TEXT = _LAYERS | {
    "intermediate_size": 23,
    "vocab_size": VOCABULARY,
    "max_position_embeddings": POSITIONS,
    "pad_token_id": PAD,
    "bos_token_id": 0,
    "eos_token_id": 3,
}
_BERT = _TEXT | {"layer_norm_eps": 0.01}
_DECODER = _TEXT | {"rms_norm_eps": 0.01, "num_attention_heads": 6, "num_key_value_heads": 2}
_IMAGE = _LAYERS | {"layer_norm_eps": 0.01, "num_channels": 2, "image_size": 14, "patch_size": 4}
_CLIP_TEXT = _BERT | {"projection_dim": 7}
_CLIP_VISION = _IMAGE | {"intermediate_size": 21, "projection_dim": 7, "hidden_act": "gelu"}
_MODERN = _TEXT | {"num_hidden_layers": 3, "norm_eps": 0.01, "cls_token_id": 0, "sep_token_id": 3}
_RESNET = {"num_channels": 2, "embedding_size": 6, "hidden_sizes": [9, 14], "depths": [2, 2]}
_RELATIVE = _BERT | {"relative_attention": True, "pooler_hidden_size": 18}
_LLAMA3 = {
    "rope_type": "llama3",
    "factor": 4.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 3.0,
    "original_max_position_embeddings": 80,
}

TEXT_HEADS = ["Model", "ForSequenceClassification", "ForTokenClassification"]
IMAGE_HEADS = ["Model", "ForImageClassification"]
TOWER_HEADS = ["Model", "ModelWithProjection"]


def _family(model_type, stem, heads, config, **more):
    return {"model_type": model_type, **config, **more}, stem, heads


# A config, the stem of its classes' names, and their endings.
FAMILIES = {
    "bert": _family("bert", "Bert", TEXT_HEADS, _BERT, type_vocab_size=3),
    "roberta": _family("roberta", "Roberta", TEXT_HEADS, _BERT, type_vocab_size=1),
    "xlm": _family("xlm-roberta", "XLMRoberta", TEXT_HEADS[:2], _BERT, hidden_act="gelu_new"),
    "camembert": _family("camembert", "Camembert", ["Model"], _BERT, pad_token_id=4),
    "distilbert": _family(
        "distilbert",
        "DistilBert",
        TEXT_HEADS,
        {"dim": 18, "n_heads": 2, "n_layers": 2, "hidden_dim": 23, "activation": "relu"},
        vocab_size=VOCABULARY,
        max_position_embeddings=POSITIONS,
    ),
    "mpnet": _family("mpnet", "MPNet", TEXT_HEADS, _BERT, relative_attention_num_buckets=33),
    "modernbert": _family("modernbert", "ModernBert", TEXT_HEADS, _MODERN, local_attention=5),
    "modernbert-biased": _family(
        "modernbert",
        "ModernBert",
        TEXT_HEADS[1:2],
        _MODERN | {"local_attention": 6, "global_attn_every_n_layers": 2},
        **dict.fromkeys(["norm_bias", "attention_bias", "mlp_bias", "classifier_bias"], True),
        global_rope_theta=300.0,
        local_rope_theta=20.0,
        classifier_pooling="mean",
        classifier_activation="silu",
    ),
    "deberta-v3": _family(
        "deberta-v2",
        "DebertaV2",
        TEXT_HEADS,
        _RELATIVE | {"position_buckets": 6, "max_relative_positions": 40},
        pos_att_type="p2c|c2p",
        share_att_key=True,
        norm_rel_ebd="layer_norm",
        position_biased_input=False,
    ),
    "deberta-v2": _family(
        "deberta-v2",
        "DebertaV2",
        TEXT_HEADS[:2],
        _RELATIVE | {"max_relative_positions": 4, "pos_att_type": ["c2p", "p2c"]},
        **{"conv_kernel_size": 3, "conv_groups": 2, "conv_act": "gelu"},
        **{"embedding_size": 10, "type_vocab_size": 2, "pooler_hidden_act": "tanh"},
    ),
    "deberta-keys": _family(
        "deberta-v2", "DebertaV2", ["Model"], _RELATIVE, pos_att_type=["p2c"], position_buckets=9
    ),
    "deberta-plain": _family("deberta-v2", "DebertaV2", ["Model"], _BERT),
    "llama": _family("llama", "Llama", TEXT_HEADS, _DECODER, head_dim=4, rope_theta=50.0),
    "llama3": _family(
        "llama",
        "Llama",
        ["Model"],
        _DECODER | {"head_dim": 10, "attention_bias": True, "mlp_bias": True},
        rope_scaling=_LLAMA3,
        rope_theta=500.0,
    ),
    "llama-both-ways": _family(
        "llama",
        "Llama",
        ["Model"],
        _DECODER | {"hidden_size": 24, "is_causal": False},
        rope_scaling={"type": "dynamic", "factor": 2.0},
    ),
    "qwen2": _family(
        "qwen2",
        "Qwen2",
        TEXT_HEADS,
        _DECODER | {"hidden_size": 24, "rope_scaling": {"type": "linear", "factor": 3.0}},
        **{"use_sliding_window": True, "sliding_window": 3, "max_window_layers": 1},
    ),
    "qwen3": _family(
        "qwen3",
        "Qwen3",
        TEXT_HEADS,
        _DECODER | {"head_dim": 6},
        rope_parameters={"rope_type": "default", "rope_theta": 70.0},
    ),
    "vit": _family(
        "vit",
        "ViT",
        IMAGE_HEADS,
        _IMAGE | {"image_size": [14, 9], "patch_size": [4, 3], "intermediate_size": 23},
        **{"qkv_bias": False, "pooler_output_size": 5, "pooler_act": "sigmoid"},
    ),
    "dinov2": _family("dinov2", "Dinov2", IMAGE_HEADS, _IMAGE, mlp_ratio=3),
    "dinov2-gated": _family("dinov2", "Dinov2", ["Model"], _IMAGE, use_swiglu_ffn=True),
    "resnet": _family("resnet", "ResNet", IMAGE_HEADS, _RESNET, downsample_in_bottleneck=True),
    "resnet-basic": _family(
        "resnet",
        "ResNet",
        ["Model"],
        _RESNET | {"layer_type": "basic", "downsample_in_first_stage": True},
        hidden_act="silu",
    ),
    "clip": _family(
        "clip",
        "CLIP",
        IMAGE_HEADS,
        {"text_config": _CLIP_TEXT, "vision_config": _CLIP_VISION, "projection_dim": 5},
    ),
    "clip-text": _family("clip_text_model", "CLIPText", TOWER_HEADS, _CLIP_TEXT, eos_token_id=2),
    "clip-vision": _family("clip_vision_model", "CLIPVision", TOWER_HEADS, _CLIP_VISION),
}

CONFIGS = {
    f"{family}.{head}": config | {"architectures": [stem + head]} | LABELS
    for family, (config, stem, heads) in FAMILIES.items()
    for head in heads
}


def inputs_for(case, length=9):
    """Three texts, of which one has padding after it and one before; or two images; or both."""
    config, random = CONFIGS[case], np.random.RandomState(length)
    model_type, inputs = config["model_type"], {}

    if "vocab_size" in config or case == "clip.Model":
        mask = np.ones((3, length), np.int64)
        mask[1, -3:] = mask[2, :2] = 0
        ids = random.randint(5, VOCABULARY, mask.shape).astype(np.int64)
        ids[:, length - 5] = 3
        inputs["input_ids"] = np.where(mask, ids, config.get("pad_token_id", PAD))
        inputs["attention_mask"] = mask
        types = config.get("type_vocab_size", 2 * (model_type in ("xlm-roberta", "camembert")))
        if types > 1:
            inputs["token_type_ids"] = random.randint(0, types, mask.shape).astype(np.int64)

    if "vocab_size" not in config:
        free = (length + 12, length + 1)
        size = {"vit": (14, 9), "dinov2": free, "resnet": free}.get(model_type, (14, 14))
        inputs["pixel_values"] = random.standard_normal((2, 2, *size)).astype(np.float32)
    return inputs


def seeded(name, shape):
    """Sized so that every weight matters, and no value grows."""
    values = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
    if name.endswith("running_var"):
        values = 0.5 + np.abs(values)
    elif len(shape) == 1 and name.endswith("weight"):
        values = 1 + values / 4
    elif len(shape) > 1 and "embed" not in name.rsplit(".", 2)[-2:][0]:
        values = values / np.sqrt(np.prod(shape[1:]))
    else:
        values = values / 2
    return np.asarray(values, np.float32)


@cache
def _recorded():
    with np.load(RECORDED) as arrays:
        return dict(arrays)


def recorded_shapes(case):
    return json.loads(_recorded()["shapes"].item())[case]


def recorded_outputs(case):
    """In the order of the class's."""
    found = {key.partition("/"): array for key, array in _recorded().items()}
    return {name: array for (owner, _, name), array in found.items() if owner == case}


def weights_for(case):
    return {name: seeded(name, shape) for name, shape in recorded_shapes(case).items()}


def save_weights(path, weights):
    """As safetensors. An array of uint16 is taken for the bits of bfloat16."""
    names = {"float32": "F32", "float16": "F16", "uint16": "BF16", "int64": "I64", "int8": "I8"}
    header, end = {"__metadata__": {"format": "pt"}}, 0
    for name, array in weights.items():
        offsets = [end, end := end + array.nbytes]
        entry = {"dtype": names[array.dtype.name], "shape": array.shape, "data_offsets": offsets}
        header[name] = entry
    text = json.dumps(header, separators=(",", ":")).encode()
    data = b"".join(array.tobytes() for array in weights.values())
    Path(path).write_bytes(struct.pack("<Q", len(text)) + text + data)


def save_checkpoint(folder, case, weights=None, **changes):
    """Gives the path of its config.json."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    save_weights(folder / "model.safetensors", weights_for(case) if weights is None else weights)
    (folder / "config.json").write_text(json.dumps(CONFIGS[case] | changes))
    return folder / "config.json"
