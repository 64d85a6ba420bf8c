"""Presets for OpenAI-compatible providers, as data. They come from the providers' documentation."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlsplit

from twintrack.errors import ConfigError

SchemaMode = Literal["json_schema", "json_object", "prompt"]


@dataclass(frozen=True)
class Preset:
    base_url: str
    key_variable: str | None = None
    schema_mode: SchemaMode = "json_schema"
    thinking_off: tuple[Mapping[str, Any], ...] = ()  # Ways to turn thinking off or down, tried in order.


_THINKING_DISABLED = {"thinking": {"type": "disabled"}}
_NO_EFFORT = {"reasoning_effort": "none"}
_LOW_EFFORT = {"reasoning_effort": "low"}
_TEMPLATE_SWITCH = {"chat_template_kwargs": {"enable_thinking": False}}
_OPENAI = Preset("https://api.openai.com/v1", "OPENAI_API_KEY")

PRESETS = {
    "openai": _OPENAI,
    "openai_compatibility": _OPENAI,
    "gemini": Preset(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        thinking_off=(_NO_EFFORT, _LOW_EFFORT),
    ),
    "glm": Preset(
        "https://open.bigmodel.cn/api/paas/v4", "ZHIPUAI_API_KEY", "json_object", (_THINKING_DISABLED, _LOW_EFFORT)
    ),
    "deepseek": Preset("https://api.deepseek.com", "DEEPSEEK_API_KEY", "json_object", (_THINKING_DISABLED,)),
    "kimi": Preset("https://api.moonshot.cn/v1", "MOONSHOT_API_KEY", thinking_off=(_THINKING_DISABLED,)),
    "minimax": Preset("https://api.minimax.io/v1", "MINIMAX_API_KEY", "prompt", ({"reasoning_split": True},)),
    "siliconflow": Preset(
        "https://api.siliconflow.cn/v1", "SILICONFLOW_API_KEY", thinking_off=({"enable_thinking": False},)
    ),
    "modelscope": Preset("https://api-inference.modelscope.cn/v1", "MODELSCOPE_API_KEY"),
    "nvidia": Preset("https://integrate.api.nvidia.com/v1", "NVIDIA_API_KEY"),
    "openrouter": Preset("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "ollama": Preset("http://127.0.0.1:11434/v1", thinking_off=(_NO_EFFORT,)),
    "llamacpp": Preset("http://127.0.0.1:8080/v1", thinking_off=(_TEMPLATE_SWITCH,)),
    "vllm": Preset("http://127.0.0.1:8000/v1", thinking_off=(_TEMPLATE_SWITCH,)),
}


@dataclass(frozen=True)
class Endpoint:
    """One model on one server."""

    base_url: str
    model: str
    api_key: str | None = field(default=None, repr=False)
    provider: str | None = None

    def __post_init__(self) -> None:
        if self.api_key and not (self.api_key.isascii() and self.api_key.isprintable()):
            raise ConfigError("The API key holds a line break or a character outside ASCII; copy it again.")

    @property
    def preset(self) -> Preset:
        return PRESETS[self.provider] if self.provider else Preset(self.base_url)


def preset_name(provider: str) -> str:
    name = provider.strip().lower()
    if name not in PRESETS:
        raise ConfigError(f"The provider {provider[:60]!r} is unknown; choose one of {', '.join(PRESETS)}.")
    return name


def normal_url(base_url: str) -> str:
    """One spelling for a base URL, so that two can be compared. The errors never quote it: it may hold a secret."""
    try:
        parts = urlsplit(base_url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not base_url.strip().isprintable() or " " in base_url.strip():
        raise ConfigError("The base URL must look like https://host/v1 or http://127.0.0.1:8000/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ConfigError("The base URL must hold no user, password or query; give a key as the API key.")
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/').removesuffix('/chat/completions')}"
