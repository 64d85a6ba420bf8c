"""The embedded models' files: downloaded and converted once, then found in the cache.

The libraries are imported where they are used, so that a warm cache costs no import.
"""

import errno
import logging
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from twintrack.errors import ConfigError

logger = logging.getLogger("twintrack")

_CHECKPOINT_FILES = ("config.json", "tokenizer.json", "model.safetensors")
_USE_A_PROVIDER = "configure a provider with TWINTRACK_BASE_URL and TWINTRACK_MODEL"
_DISK_FAULTS = frozenset({errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS})


@dataclass(frozen=True)
class _Source:
    repository: str
    # Pinned, because the converters and prompts were written for these very files.
    revision: str
    architecture: Literal["granite", "bert"]
    files: tuple[str, ...]
    # Room for the checkpoint and the GGUF, which lie side by side for a moment.
    megabytes_needed: int
    alternatives: str

    @property
    def name(self) -> str:
        return self.repository.partition("/")[2]


_TEXT = _Source(
    repository="ibm-granite/granite-4.0-350m",
    revision="bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2",
    architecture="granite",
    files=("chat_template.jinja", *_CHECKPOINT_FILES),
    megabytes_needed=1100,
    alternatives=f"set TWINTRACK_GGUF to a model file, or {_USE_A_PROVIDER}",
)
_EMBEDDING = _Source(
    repository="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    architecture="bert",
    files=_CHECKPOINT_FILES,
    megabytes_needed=620,
    alternatives=f"or {_USE_A_PROVIDER}",
)


def text_model(cache: Path) -> Path:
    """The GGUF of the model that writes titles, questions and tips. Blocks while it is fetched."""
    return _cached(_TEXT, cache)


def embedding_model(cache: Path) -> Path:
    """The GGUF of the model that chooses a space or an agent. Blocks while it is fetched."""
    return _cached(_EMBEDDING, cache)


def _cached(source: _Source, cache: Path) -> Path:
    target = cache / f"{source.name}-{source.revision[:8]}-Q8_0.gguf"
    try:
        if not target.is_file():
            _build_once(source, target)
    except OSError as error:
        raise ConfigError(
            f"Could not store {source.name} in {cache} ({error.strerror or error}): set TWINTRACK_CACHE_DIR to a "
            f"writable folder with {source.megabytes_needed} MB free, {source.alternatives}."
        ) from error
    return target


def _build_once(source: _Source, target: Path) -> None:
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if target.is_file():  # Whoever held the lock before us built it.
            return
        # The name is fixed, so that a run that was killed leaves nothing that the next one won't clear.
        workspace = target.with_suffix(".partial")
        shutil.rmtree(workspace, ignore_errors=True)
        workspace.mkdir()
        # The progress bar shows only on a terminal.
        logger.warning("Downloading and converting %s. This happens once.", source.repository)
        try:
            _download(source, workspace)
            _publish(_convert(source, workspace), target)
        finally:
            shutil.rmtree(workspace, ignore_errors=True)


def _download(source: _Source, workspace: Path) -> None:
    import httpx2
    from huggingface_hub import hf_hub_download

    if shutil.disk_usage(workspace).free < source.megabytes_needed * 10**6:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    try:
        for file in source.files:
            hf_hub_download(source.repository, file, revision=source.revision, local_dir=workspace)
    # RuntimeError is how the hub's native downloader reports a lost connection.
    except (OSError, httpx2.HTTPError, RuntimeError) as error:
        if isinstance(error, OSError) and error.errno in _DISK_FAULTS:
            raise
        raise ConfigError(
            f"Could not download {source.repository} from Hugging Face ({type(error).__name__}): "
            f"connect to the internet once, {source.alternatives}."
        ) from error


def _convert(source: _Source, workspace: Path) -> Path:
    from twintrack.local.convert import convert_granite, convert_minilm

    convert = convert_granite if source.architecture == "granite" else convert_minilm
    converted = workspace / "model.gguf"
    try:
        convert(workspace, converted)
    except (ValueError, KeyError) as error:
        raise ConfigError(
            f"The download of {source.repository} is damaged ({error}): try again, {source.alternatives}."
        ) from error
    return converted


def _publish(converted: Path, target: Path) -> None:
    # Without the sync, a power cut could leave the final name on a file that is not all there.
    with converted.open("rb+") as file:
        os.fsync(file.fileno())
    converted.replace(target)
