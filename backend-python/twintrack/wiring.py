"""Where settings become models."""

from collections.abc import Sequence
from typing import Any

from twintrack import settings as configuration
from twintrack.chat.agno_chat import AgnoChat, AgnoModel
from twintrack.chat.model import ChatModel
from twintrack.chat.provider import ProviderChat
from twintrack.generation.runner import Runner
from twintrack.local.model import EmbeddedChat
from twintrack.settings import Settings, backup_endpoint

# On a CPU, calls wait for each other, and a long prompt alone can take the usual 12 seconds to read.
_EMBEDDED_DEADLINE = 60.0


def configure(
    *,
    model: str | AgnoModel | None = None,
    backup_models: str | Sequence[str | AgnoModel] | None = None,
    **keywords: Any,
) -> tuple[Settings, Runner]:
    """The settings in force with these keywords, and the runner that they describe."""
    own = model if isinstance(model, AgnoModel) else None
    as_text = backup_models if isinstance(backup_models, str) else None
    settings = configuration.load(model=None if own else model, backup_models=as_text, **keywords)
    main = None if own else settings.endpoint()
    models: list[ChatModel] = [
        AgnoChat(own) if own else ProviderChat(main) if main else EmbeddedChat(settings.cache_dir, settings.gguf)
    ]
    for backup in settings.backup_models if backup_models is None or as_text is not None else backup_models:
        models.append(
            AgnoChat(backup) if isinstance(backup, AgnoModel) else ProviderChat(backup_endpoint(backup, main))
        )
    is_slow = isinstance(models[0], EmbeddedChat) and "deadline" not in settings.model_fields_set
    return settings, Runner(models, _EMBEDDED_DEADLINE if is_slow else settings.deadline)
