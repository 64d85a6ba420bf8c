"""Presets for OpenAI-compatible providers, as data. docs/providers.md says which facts are unconfirmed."""

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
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
    domain: str | None = None  # Where each customer has an address of their own, what those end in.

    def owns(self, base_url: str) -> bool:
        return (urlsplit(base_url).hostname or "").endswith(self.domain) if self.domain else base_url == self.base_url


_DISABLED = {"thinking": {"type": "disabled"}}
_NO_EFFORT = {"reasoning_effort": "none"}
_LOW_EFFORT = {"reasoning_effort": "low"}
_BY_EFFORT = (_NO_EFFORT, _LOW_EFFORT)
_BY_OPENAIS_EFFORT = (_NO_EFFORT, {"reasoning_effort": "minimal"}, _LOW_EFFORT)
_BY_SWITCH = ({"enable_thinking": False},)
_BY_TEMPLATE = ({"chat_template_kwargs": {"enable_thinking": False, "thinking": False}},)  # Qwen's, and Kimi's.
_NO_REASONING = {"reasoning": {"enabled": False}}
_SPLIT = {"reasoning_split": True}  # Moves MiniMax's reasoning out of the text.

PRESETS = {
    "openai": Preset("https://api.openai.com/v1", "OPENAI_API_KEY", thinking_off=_BY_OPENAIS_EFFORT),
    "openai_compatibility": Preset("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "gemini": Preset(
        "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", thinking_off=_BY_EFFORT
    ),
    "glm": Preset("https://open.bigmodel.cn/api/paas/v4", "ZHIPUAI_API_KEY", "json_object", (_DISABLED, _LOW_EFFORT)),
    "deepseek": Preset("https://api.deepseek.com", "DEEPSEEK_API_KEY", "json_object", (_DISABLED,)),
    # Kimi ignores some fields that a model does not know, and rejects others, so both go first and then each alone.
    "kimi": Preset(
        "https://api.moonshot.cn/v1", "MOONSHOT_API_KEY", thinking_off=(_DISABLED | _LOW_EFFORT, _DISABLED, _LOW_EFFORT)
    ),
    "minimax": Preset(
        "https://api.minimax.io/v1", "MINIMAX_API_KEY", "prompt", (_DISABLED | _SPLIT, _LOW_EFFORT | _SPLIT, _SPLIT)
    ),
    "siliconflow": Preset("https://api.siliconflow.cn/v1", "SILICONFLOW_API_KEY", thinking_off=_BY_SWITCH),
    "modelscope": Preset("https://api-inference.modelscope.cn/v1", "MODELSCOPE_API_KEY", thinking_off=_BY_SWITCH),
    "nvidia": Preset("https://integrate.api.nvidia.com/v1", "NVIDIA_API_KEY", thinking_off=_BY_TEMPLATE),
    "openrouter": Preset(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        thinking_off=(_NO_REASONING, {"reasoning": {"effort": "low"}}),
    ),
    "ollama": Preset("http://127.0.0.1:11434/v1", thinking_off=(_NO_EFFORT,)),
    "llamacpp": Preset("http://127.0.0.1:8080/v1", thinking_off=_BY_TEMPLATE),
    "vllm": Preset("http://127.0.0.1:8000/v1", thinking_off=_BY_TEMPLATE),
    "anthropic": Preset("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", thinking_off=(_DISABLED,)),
    "azure": Preset("", "AZURE_OPENAI_API_KEY", thinking_off=_BY_OPENAIS_EFFORT, domain=".openai.azure.com"),
    "dashscope": Preset(
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        "DASHSCOPE_API_KEY",
        "json_object",
        (*_BY_SWITCH, _LOW_EFFORT),
    ),
    "volcengine": Preset("https://ark.cn-beijing.volces.com/api/v3", "ARK_API_KEY", thinking_off=(_DISABLED,)),
    "zai": Preset("https://api.z.ai/api/paas/v4", "ZAI_API_KEY", "json_object", (_DISABLED, _LOW_EFFORT)),
    "groq": Preset("https://api.groq.com/openai/v1", "GROQ_API_KEY", thinking_off=_BY_EFFORT),
    "mistral": Preset("https://api.mistral.ai/v1", "MISTRAL_API_KEY", thinking_off=(_NO_EFFORT,)),
    "xai": Preset("https://api.x.ai/v1", "XAI_API_KEY", thinking_off=_BY_EFFORT),
    "together": Preset("https://api.together.ai/v1", "TOGETHER_API_KEY", thinking_off=(_NO_REASONING, _LOW_EFFORT)),
    "lmstudio": Preset("http://127.0.0.1:1234/v1", thinking_off=(_NO_EFFORT,)),
}


@dataclass(frozen=True)
class Endpoint:
    """One model on one server."""

    base_url: str
    model: str
    api_key: str | None = field(default=None, repr=False)
    provider: str | None = None

    def __post_init__(self) -> None:
        if not self.model.isprintable():  # It goes into log lines.
            raise ConfigError("The model's name holds a line break or a control character.")
        if self.api_key and not (self.api_key.isascii() and self.api_key.isprintable()):
            raise ConfigError("The API key holds a line break or a character outside ASCII; copy it again.")

    @property
    def preset(self) -> Preset:
        return PRESETS[self.provider] if self.provider else Preset(self.base_url)

    @property
    def thinking_off(self) -> tuple[Mapping[str, Any], ...]:
        return (_LOW_EFFORT,) if self.provider and always_thinks(self.model) else self.preset.thinking_off

    @property
    def is_loopback(self) -> bool:
        return is_loopback(urlsplit(self.base_url).hostname or "")


def always_thinks(model: str) -> bool:
    """gpt-oss ignores a request for no reasoning, and takes one for little."""
    return "gpt-oss" in model.lower()


@lru_cache(maxsize=256)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def address_of(provider: str) -> str:
    if not PRESETS[provider].base_url:
        raise ConfigError(f"The provider {provider} needs a base URL, such as https://NAME.openai.azure.com/openai/v1.")
    return PRESETS[provider].base_url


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
