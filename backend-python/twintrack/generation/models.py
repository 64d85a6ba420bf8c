"""Where settings become models."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

from twintrack import settings as configuration
from twintrack.chat.agno_chat import AgnoChat, AgnoModel
from twintrack.embedding import AgnoEmbedder
from twintrack.generation.accounts import Accounts, GuardedModel
from twintrack.local.model import EmbeddedChat
from twintrack.presets import Endpoint
from twintrack.settings import Settings, other_endpoint

if TYPE_CHECKING:
    from twintrack.embedding.embedder import Embedder

# On a CPU, calls wait for each other, and a long prompt alone can take the usual 12 seconds to read.
EMBEDDED_DEADLINE = 60.0
_MOST_KNOWN = 256

Source = AgnoModel | Endpoint | None  # None stands for the embedded model.


class Models:
    """The settings in force, and the models made under them. A model is made once, so its state is shared."""

    def __init__(
        self,
        *,
        model: str | AgnoModel | None = None,
        backup_models: str | Sequence[str | AgnoModel] | None = None,
        embedder: str | AgnoEmbedder | None = None,
        **keywords: Any,
    ) -> None:
        own = model if isinstance(model, AgnoModel) else None
        as_text = backup_models if isinstance(backup_models, str) else None
        self.settings = settings = configuration.load(model=None if own else model, backup_models=as_text, **keywords)
        self._endpoint = None if own else settings.endpoint()
        if not (own or self._endpoint or "deadline" in settings.model_fields_set):
            settings.deadline = EMBEDDED_DEADLINE
        self._known: dict[Hashable, GuardedModel] = {}
        backups = settings.backup_models if backup_models is None or as_text is not None else backup_models
        self.configured = [self._model_of(own or self._endpoint), *map(self.named, backups)]
        self.embedder = self._embedder(settings.embedding_model if embedder is None else embedder)

    def _embedder(self, given: str | AgnoEmbedder | None) -> "Embedder | None":
        if given is None:
            return None
        from twintrack.embedding.embedder import Embedder  # numpy takes a moment to load.

        return Embedder(given if isinstance(given, AgnoEmbedder) else other_endpoint(given, self._endpoint))

    def named(self, model: str | AgnoModel) -> GuardedModel:
        """An Agno model, another model of the configured provider, or `preset:model`."""
        return self._model_of(model if isinstance(model, AgnoModel) else other_endpoint(model, self._endpoint))

    def _model_of(self, source: Source) -> GuardedModel:
        key = id(source) if isinstance(source, AgnoModel) else source  # Holding the model stops its id() being reused.
        if key in self._known:
            return self._known[key]
        made = model_for(source, self.settings)
        return self._known.setdefault(key, made) if len(self._known) < _MOST_KNOWN else made


def model_for(source: Source, settings: Settings) -> GuardedModel:
    model = AgnoChat(source) if source else EmbeddedChat(settings.cache_dir, settings.gguf)
    return GuardedModel(model, Accounts(settings))
