"""Where settings become models."""

from collections.abc import Sequence
from typing import Any

from twintrack import settings as configuration
from twintrack.chat.agno_chat import AgnoChat, AgnoModel
from twintrack.chat.model import ChatModel
from twintrack.chat.provider import ProviderChat, state_for
from twintrack.chat.throttle import Throttle
from twintrack.local.model import EmbeddedChat
from twintrack.presets import Endpoint
from twintrack.settings import Settings, backup_endpoint

# On a CPU, calls wait for each other, and a long prompt alone can take the usual 12 seconds to read.
_EMBEDDED_DEADLINE = 60.0


def configure(
    *,
    model: str | AgnoModel | None = None,
    backup_models: str | Sequence[str | AgnoModel] | None = None,
    **keywords: Any,
) -> tuple[Settings, list[ChatModel]]:
    """The settings in force with these keywords, and the models that they name, the main one first."""
    own = model if isinstance(model, AgnoModel) else None
    as_text = backup_models if isinstance(backup_models, str) else None
    settings = configuration.load(model=None if own else model, backup_models=as_text, **keywords)
    main = None if own else settings.endpoint()
    if not (own or main or "deadline" in settings.model_fields_set):
        settings.deadline = _EMBEDDED_DEADLINE
    backups = settings.backup_models if backup_models is None or as_text is not None else backup_models
    named = [own or main, *(each if isinstance(each, AgnoModel) else backup_endpoint(each, main) for each in backups)]
    return settings, [model_for(each, settings) for each in named]


def model_for(source: AgnoModel | Endpoint | None, settings: Settings) -> ChatModel:
    """None stands for the embedded model."""
    throttle = Throttle(settings.max_concurrency, settings.per_minute)
    if isinstance(source, Endpoint):
        return ProviderChat(source, state_for(source.preset, throttle))
    return AgnoChat(source, throttle) if source else EmbeddedChat(settings.cache_dir, settings.gguf, throttle)
