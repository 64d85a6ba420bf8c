"""The two embedded models' checkpoints as llama.cpp wants them, without torch or transformers."""

import base64
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from twintrack.local.checkpoint import Checkpoint, NamedTensor, Tensor, write_q8


def convert_granite(folder: Path, target: Path) -> None:
    """Write a dense Granite 4 checkpoint, with its chat template, as a Q8_0 GGUF."""
    checkpoint = Checkpoint(folder)
    writer = gguf.GGUFWriter(target, "granite")
    _add_dimensions(writer, checkpoint.config)
    _add_granite_settings(writer, checkpoint.config)
    _add_bpe_tokenizer(writer, checkpoint)
    writer.add_chat_template((folder / "chat_template.jinja").read_text(encoding="utf-8"))
    write_q8(writer, _granite_tensors(checkpoint))


def convert_minilm(folder: Path, target: Path) -> None:
    """Write a BERT sentence encoder with a unigram tokenizer as a Q8_0 GGUF."""
    checkpoint = Checkpoint(folder)
    writer = gguf.GGUFWriter(target, "bert")
    _add_dimensions(writer, checkpoint.config)
    writer.add_layer_norm_eps(checkpoint.config["layer_norm_eps"])
    writer.add_token_type_count(checkpoint.config["type_vocab_size"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    _add_unigram_tokenizer(writer, checkpoint.tokenizer)
    write_q8(writer, _minilm_tensors(checkpoint))


def _add_dimensions(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])


def _add_granite_settings(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def _add_bpe_tokenizer(writer: gguf.GGUFWriter, checkpoint: Checkpoint) -> None:
    model = checkpoint.tokenizer["model"]
    tokens = {index: token for token, index in model["vocab"].items()}
    tokens |= {added["id"]: added["content"] for added in checkpoint.tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("dbrx")
    writer.add_token_list([tokens[index] for index in range(len(tokens))])
    writer.add_token_types(_token_types(checkpoint.tokenizer, len(tokens)))
    writer.add_token_merges([" ".join(pair) for pair in model["merges"]])
    writer.add_bos_token_id(checkpoint.config["bos_token_id"])
    writer.add_eos_token_id(checkpoint.config["eos_token_id"])
    writer.add_pad_token_id(checkpoint.config["pad_token_id"])
    writer.add_add_bos_token(False)


def _add_unigram_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any]) -> None:
    # Every setting here matters: with one left out the model still loads, and its vectors are wrong.
    tokens, scores = zip(*tokenizer["model"]["vocab"], strict=True)
    types = _token_types(tokenizer, len(tokens))
    types[tokenizer["model"]["unk_id"]] = gguf.TokenType.UNKNOWN
    writer.add_tokenizer_model("t5")
    writer.add_token_list(tokens)
    writer.add_token_scores(scores)
    writer.add_token_types(types)
    writer.add_precompiled_charsmap(base64.b64decode(tokenizer["normalizer"]["precompiled_charsmap"]))
    writer.add_add_space_prefix(True)
    writer.add_remove_extra_whitespaces(True)
    writer.add_unk_token_id(tokenizer["model"]["unk_id"])
    writer.add_pad_token_id(tokens.index("<pad>"))
    writer.add_bos_token_id(tokens.index("<s>"))
    writer.add_eos_token_id(tokens.index("</s>"))
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)


def _token_types(tokenizer: dict[str, Any], count: int) -> list[gguf.TokenType]:
    types = [gguf.TokenType.NORMAL] * count
    for added in tokenizer["added_tokens"]:
        types[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    return types


def _granite_tensors(checkpoint: Checkpoint) -> Iterator[NamedTensor]:
    config = checkpoint.config
    # There is no output matrix: llama.cpp then reuses this one, as the model does.
    yield "token_embd.weight", checkpoint.tensor("model.embed_tokens.weight")
    yield "output_norm.weight", checkpoint.tensor("model.norm.weight")
    for layer in range(config["num_hidden_layers"]):
        for name, tensor in _granite_layer(checkpoint, layer).items():
            yield f"blk.{layer}.{name}.weight", tensor


def _granite_layer(checkpoint: Checkpoint, layer: int) -> dict[str, Tensor]:
    def weight(name: str) -> Tensor:
        return checkpoint.tensor(f"model.layers.{layer}.{name}.weight")

    gate, up = np.split(weight("shared_mlp.input_linear"), 2)
    return {
        "attn_norm": weight("input_layernorm"),
        "attn_q": _interleave_halves(weight("self_attn.q_proj"), checkpoint.config["num_attention_heads"]),
        "attn_k": _interleave_halves(weight("self_attn.k_proj"), checkpoint.config["num_key_value_heads"]),
        "attn_v": weight("self_attn.v_proj"),
        "attn_output": weight("self_attn.o_proj"),
        "ffn_norm": weight("post_attention_layernorm"),
        "ffn_gate": gate,
        "ffn_up": up,
        "ffn_down": weight("shared_mlp.output_linear"),
    }


def _interleave_halves(projection: Tensor, heads: int) -> Tensor:
    """The checkpoint rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    rows = np.arange(len(projection)).reshape(heads, 2, -1)
    return projection[rows.transpose(0, 2, 1).ravel()]


def _minilm_tensors(checkpoint: Checkpoint) -> Iterator[NamedTensor]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, checkpoint.config["num_hidden_layers"])
    for source in checkpoint.tensor_names():
        # Mean pooling uses no pooler, and the position ids are no weights.
        if source.startswith(("pooler.", "embeddings.position_ids")):
            continue
        name = names.get_name(source, try_suffixes=(".weight", ".bias"))
        if name is None:
            raise ValueError(f"{source} is not a tensor of a BERT encoder")
        tensor = checkpoint.tensor(source)
        if name == "token_embd.weight":
            # The table has spare rows, and llama.cpp wants exactly one for each token.
            tensor = tensor[: len(checkpoint.tokenizer["model"]["vocab"])]
        yield name, tensor
