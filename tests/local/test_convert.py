import base64
import json

import gguf
import numpy as np
import pytest
from safetensors.numpy import save_file

from twintrack.local.checkpoint import Checkpoint
from twintrack.local.convert import convert_granite, convert_minilm

WIDTH = 32
DIMENSIONS = {
    "num_hidden_layers": 1,
    "max_position_embeddings": 16,
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH,
    "num_attention_heads": 8,
}
GRANITE_CONFIG = DIMENSIONS | {
    "num_key_value_heads": 2,
    "rms_norm_eps": 1e-5,
    "rope_theta": 10000,
    "attention_multiplier": 0.5,
    "embedding_multiplier": 12,
    "residual_multiplier": 0.25,
    "logits_scaling": 4,
    "bos_token_id": 3,
    "eos_token_id": 3,
    "pad_token_id": 3,
}
BPE = {
    "model": {"vocab": {"b": 1, "a": 0, "ab": 2}, "merges": [["a", "b"]]},
    "added_tokens": [{"id": 3, "content": "<end>", "special": True}, {"id": 4, "content": "<call>", "special": False}],
}
UNIGRAM = {
    "model": {"unk_id": 3, "vocab": [["<s>", 0.0], ["<pad>", 0.0], ["</s>", 0.0], ["<unk>", 0.0], ["▁a", -2.5]]},
    "added_tokens": [{"id": index, "special": True} for index in range(4)],
    "normalizer": {"precompiled_charsmap": base64.b64encode(b"\x01\x02").decode()},
}


def numbered_rows(count):
    return np.repeat(np.arange(count, dtype=np.float32), WIDTH).reshape(count, WIDTH)


def row_numbers(model, name):
    tensor = next(tensor for tensor in model.tensors if tensor.name == name)
    return gguf.dequantize(tensor.data, tensor.tensor_type)[:, 0].round().tolist()


def save_checkpoint(folder, config, tokenizer, tensors):
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    save_file(tensors, folder / "model.safetensors")


def save_minilm(folder, tensors):
    save_checkpoint(folder, DIMENSIONS | {"layer_norm_eps": 1e-12, "type_vocab_size": 2}, UNIGRAM, tensors)


@pytest.fixture
def granite(tmp_path):
    layer = {
        "input_layernorm": np.ones(WIDTH, np.float32),
        "post_attention_layernorm": np.ones(WIDTH, np.float32),
        "self_attn.q_proj": numbered_rows(WIDTH),
        "self_attn.k_proj": numbered_rows(8),
        "self_attn.v_proj": numbered_rows(8),
        "self_attn.o_proj": numbered_rows(WIDTH),
        "shared_mlp.input_linear": numbered_rows(2 * WIDTH),
        "shared_mlp.output_linear": numbered_rows(WIDTH),
    }
    tensors = {f"model.layers.0.{name}.weight": tensor for name, tensor in layer.items()}
    tensors |= {"model.embed_tokens.weight": numbered_rows(5), "model.norm.weight": np.ones(WIDTH, np.float32)}
    save_checkpoint(tmp_path, GRANITE_CONFIG, BPE, tensors)
    (tmp_path / "chat_template.jinja").write_text("{{ messages }}")
    convert_granite(tmp_path, tmp_path / "out.gguf")
    return gguf.GGUFReader(tmp_path / "out.gguf")


@pytest.fixture
def minilm(tmp_path):
    tensors = {
        "embeddings.word_embeddings.weight": numbered_rows(7),
        "embeddings.position_embeddings.weight": numbered_rows(16),
        "embeddings.token_type_embeddings.weight": numbered_rows(2),
        "embeddings.position_ids": np.arange(16),
        "encoder.layer.0.attention.self.query.bias": np.ones(WIDTH, np.float32),
        "pooler.dense.weight": numbered_rows(WIDTH),
    }
    save_minilm(tmp_path, tensors)
    convert_minilm(tmp_path, tmp_path / "out.gguf")
    return gguf.GGUFReader(tmp_path / "out.gguf")


def test_rotary_halves_are_interleaved_in_queries_and_keys_only(granite):
    assert row_numbers(granite, "blk.0.attn_q.weight")[:8] == [0, 2, 1, 3, 4, 6, 5, 7]
    assert row_numbers(granite, "blk.0.attn_k.weight") == [0, 2, 1, 3, 4, 6, 5, 7]
    assert row_numbers(granite, "blk.0.attn_v.weight") == list(range(8))


def test_the_fused_feed_forward_is_split_into_gate_and_up(granite):
    assert row_numbers(granite, "blk.0.ffn_gate.weight") == list(range(WIDTH))
    assert row_numbers(granite, "blk.0.ffn_up.weight") == list(range(WIDTH, 2 * WIDTH))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("granite.attention.scale", 0.5),
        ("granite.embedding_scale", 12),
        ("granite.residual_scale", 0.25),
        ("granite.logit_scale", 4),
        ("tokenizer.chat_template", "{{ messages }}"),
        ("tokenizer.ggml.tokens", ["a", "b", "ab", "<end>", "<call>"]),
        ("tokenizer.ggml.merges", ["a b"]),
        ("tokenizer.ggml.token_type", [1, 1, 1, gguf.TokenType.CONTROL, gguf.TokenType.USER_DEFINED]),
    ],
)
def test_granite_metadata(granite, key, value):
    assert granite.fields[key].contents() == value


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("bert.attention.causal", False),
        ("bert.pooling_type", gguf.PoolingType.MEAN),
        ("tokenizer.ggml.scores", [0, 0, 0, 0, -2.5]),
        ("tokenizer.ggml.precompiled_charsmap", [1, 2]),
        ("tokenizer.ggml.eos_token_id", 2),
        ("tokenizer.ggml.add_bos_token", True),
        ("tokenizer.ggml.add_eos_token", True),
        ("tokenizer.ggml.add_space_prefix", True),
    ],
)
def test_minilm_metadata(minilm, key, value):
    assert minilm.fields[key].contents() == value


def test_minilm_drops_the_pooler_and_leaves_added_tables_unquantized(minilm):
    assert {tensor.name: tensor.tensor_type.name for tensor in minilm.tensors} == {
        "token_embd.weight": "Q8_0",
        "position_embd.weight": "F32",
        "token_types.weight": "F32",
        "blk.0.attn_q.bias": "F32",
    }


def test_minilm_has_one_row_for_each_token(minilm):
    assert row_numbers(minilm, "token_embd.weight") == [0, 1, 2, 3, 4]


def test_an_unknown_tensor_is_refused(tmp_path):
    save_minilm(tmp_path, {"surprise.weight": numbered_rows(1)})
    with pytest.raises(ValueError, match="surprise"):
        convert_minilm(tmp_path, tmp_path / "out.gguf")


def test_bfloat16_is_widened_exactly(tmp_path):
    save_checkpoint(tmp_path, {}, {}, {})
    header = json.dumps({"x": {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]}}).encode()
    (tmp_path / "model.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + b"\x80\x3f\x20\xc0")
    assert Checkpoint(tmp_path).tensor("x").tolist() == [1.0, -2.5]
