"""Reading a Hugging Face checkpoint and writing its tensors as GGUF, whatever the architecture."""

import json
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import SafetensorsLocal
from numpy.typing import NDArray

Tensor = NDArray[np.float32]
NamedTensor = tuple[str, Tensor]

_Q8_0 = gguf.GGMLQuantizationType.Q8_0
# llama.cpp adds these tables to activations as they are, and cannot add a quantized one.
_UNQUANTIZED = frozenset({"position_embd.weight", "token_types.weight"})


class Checkpoint:
    """A folder with `config.json`, `tokenizer.json` and `model.safetensors`."""

    def __init__(self, folder: Path) -> None:
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
        self.tokenizer: dict[str, Any] = json.loads((folder / "tokenizer.json").read_bytes())
        # Unlike the safetensors package, this reader gives raw bytes, and numpy has no bfloat16.
        self._stored = SafetensorsLocal(folder / "model.safetensors").tensors

    def tensor_names(self) -> list[str]:
        return list(self._stored)

    def tensor(self, name: str) -> Tensor:
        stored = self._stored[name]
        raw = np.asarray(stored.mmap_bytes())
        if stored.dtype == "BF16":
            # A bfloat16 is the upper half of a float32.
            return np.left_shift(raw.view(np.uint16), 16, dtype=np.uint32).view(np.float32).reshape(stored.shape)
        if stored.dtype == "F32":
            return raw.view(np.float32).reshape(stored.shape)
        raise ValueError(f"{name} is stored as {stored.dtype}, not as BF16 or F32")


def write_q8(writer: gguf.GGUFWriter, tensors: Iterable[NamedTensor]) -> None:
    """Write the writer's metadata and the tensors: matrices as Q8_0, the rest as they are."""
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    for name, tensor in tensors:
        if tensor.ndim == 2 and name not in _UNQUANTIZED:
            writer.add_tensor(name, gguf.quantize(tensor, _Q8_0), raw_dtype=_Q8_0)
        else:
            # A copy lets go of the mapped file, which Windows would otherwise refuse to delete.
            writer.add_tensor(name, tensor.copy())
    with closing(writer):
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
