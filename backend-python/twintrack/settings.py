"""Settings, from keywords, the environment and `.env`, in that order of precedence."""

import difflib
import logging
import os
from pathlib import Path
from typing import Annotated, Any

import platformdirs
from dotenv import dotenv_values
from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from twintrack.errors import ConfigError
from twintrack.presets import PRESETS, Endpoint, address_of, normal_url, preset_name

logger = logging.getLogger("twintrack")

PREFIX = "TWINTRACK_"
_ENV_FILE = ".env"
_ENCODING = "utf-8-sig"


def _split(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


_Listed = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_file=_ENV_FILE,
        env_file_encoding=_ENCODING,
        env_ignore_empty=True,
        extra="ignore",
        str_strip_whitespace=True,
    )

    provider: str | None = None
    base_url: str | None = None
    model: str | None = None
    api_key: SecretStr | None = None
    backup_models: _Listed = []
    deadline: float = Field(12, gt=0, allow_inf_nan=False)
    max_concurrency: int | None = Field(None, gt=0)
    per_minute: float | None = Field(None, gt=0, allow_inf_nan=False)
    embedding_model: str | None = None
    gguf: Path | None = None
    cache_dir: Path = Field(default_factory=lambda: platformdirs.user_cache_path("twintrack"))

    database_url: SecretStr | None = None
    tokens: Annotated[list[SecretStr], NoDecode, BeforeValidator(_split)] = []
    allowed_base_urls: _Listed = []
    allowed_models: _Listed = []
    cors_origins: _Listed = []
    tasks: Annotated[list[Any], NoDecode, BeforeValidator(_split)] = []  # Functions, or each as module:function.
    max_in_flight: int = Field(512, gt=0)
    log_text: bool = False

    def database(self) -> str | None:
        return self.database_url.get_secret_value() if self.database_url else None

    def origins(self) -> set[str]:
        """As browsers send them."""
        return {origin.lower().rstrip("/") for origin in self.cors_origins}

    def endpoint(self) -> Endpoint | None:
        """The configured model, or None for the embedded one."""
        if not (self.provider or self.base_url):
            if self.model or self.api_key:
                given = "MODEL" if self.model else "API_KEY"
                missing = "" if self.model else f", and {PREFIX}MODEL"
                raise ConfigError(f"{PREFIX}{given} is set, so also set {PREFIX}PROVIDER or {PREFIX}BASE_URL{missing}.")
            return None
        provider = preset_name(self.provider) if self.provider else None
        base_url = normal_url(self.base_url or address_of(provider or ""))
        if not self.model:
            raise ConfigError(
                f"{PREFIX}{'BASE_URL' if self.base_url else 'PROVIDER'} is set, so also set {PREFIX}MODEL."
            )
        key = self.api_key.get_secret_value().strip() if self.api_key else _usual_key(provider, base_url)
        return Endpoint(base_url, self.model, key or None, provider)


def other_endpoint(entry: str, main: Endpoint | None) -> Endpoint:
    """`model` or `preset:model`. A model's own name may hold a colon, as `qwen3:8b` does."""
    if not isinstance(entry, str) or not entry.strip():
        raise ConfigError("A model is named as model or preset:model.")
    prefix, _, rest = entry.partition(":")
    provider, model = (prefix.lower(), rest.strip()) if prefix.lower() in PRESETS and rest else (None, entry)
    if main and provider in (None, main.provider):
        return Endpoint(main.base_url, model, main.api_key, main.provider)
    if provider is None:
        raise ConfigError(f"The model {entry!r} has no provider; write it as preset:model.")
    base_url = address_of(provider)
    return Endpoint(base_url, model, _usual_key(provider, base_url), provider)


def _usual_key(provider: str | None, base_url: str) -> str | None:
    """A provider's own variable, such as OPENAI_API_KEY, goes to that provider's own address alone."""
    preset = PRESETS.get(provider or "")
    if preset is None or preset.key_variable is None or not preset.owns(base_url):
        return None
    return _variables().get(preset.key_variable, "").strip() or None


def _variables() -> dict[str, str]:
    from_file = dotenv_values(_ENV_FILE, encoding=_ENCODING)
    return {name.upper(): value for name, value in (*from_file.items(), *os.environ.items()) if value}


def load(**keywords: Any) -> Settings:
    given = {name: value for name, value in keywords.items() if value is not None}
    if unknown := given.keys() - Settings.model_fields.keys():
        raise ConfigError(f"There is no setting named {min(unknown)!r}.")
    try:
        variables = _variables()
        settings = Settings(**_left_behind(given, variables) | given)
    except UnicodeDecodeError:
        raise ConfigError(f"The file {_ENV_FILE} is not UTF-8; save it again in that encoding.") from None
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        raise ConfigError(f"{PREFIX}{str(first['loc'][0]).upper()} is not valid: {first['msg']}.") from None
    _warn_of_unknown(variables)
    return settings


def _left_behind(given: dict[str, Any], variables: dict[str, str]) -> dict[str, Any]:
    """Where keywords name another server than the environment does, the environment's key does not follow them."""
    around = {name: variables.get(f"{PREFIX}{name.upper()}") for name in ("provider", "base_url")}
    named, usual = _address(given), _address(around)
    return dict.fromkeys(("provider", "base_url", "api_key")) if named and usual and named != usual else {}


def _address(values: dict[str, Any]) -> str | None:
    preset = PRESETS.get(str(values.get("provider")).strip().lower())
    return str(values.get("base_url") or (preset.base_url if preset else "")).strip().rstrip("/") or None


def _warn_of_unknown(variables: dict[str, str]) -> None:
    known = [f"{PREFIX}{name.upper()}" for name in Settings.model_fields]
    for name in variables:
        if name.startswith(PREFIX) and name not in known:
            close = difflib.get_close_matches(name, known, n=1, cutoff=0.8)
            logger.warning("%s is not a setting%s", name, f"; did you mean {close[0]}?" if close else ".")


def fingerprint() -> tuple[Any, ...]:
    """Changes whenever `load` could give other settings, and is much cheaper."""
    names = [name for name in os.environ if name.upper().startswith(PREFIX) or name.endswith("_API_KEY")]
    file = Path(_ENV_FILE)
    stamp = (file.resolve(), file.stat().st_mtime_ns) if file.is_file() else None
    return (stamp, *((name, os.environ[name]) for name in names))
