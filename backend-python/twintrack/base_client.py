"""What the async and the blocking client share: their configuration."""

import copy
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from twintrack.chat.agno_chat import AgnoModel
from twintrack.embedding import AgnoEmbedder
from twintrack.errors import ConfigError
from twintrack.generation.loop import StreamChatService, variant
from twintrack.generation.report import Observer, Report
from twintrack.result import Result


class BaseClient:
    def __init__(
        self,
        *,
        provider: str | None = None,
        base_url: str | None = None,
        model: str | AgnoModel | None = None,
        api_key: str | None = None,
        backup_models: str | Sequence[str | AgnoModel] | None = None,
        deadline: float | None = None,
        gguf: str | Path | None = None,
        cache_dir: str | Path | None = None,
        on_result: Callable[[Result[Any]], object] | None = None,
        max_concurrency: int | None = None,
        per_minute: float | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        extra_body: Mapping[str, Any] | None = None,
        extra_headers: Mapping[str, str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        on_report: Callable[[Report], object] | None = None,
        embedder: str | AgnoEmbedder | None = None,
    ) -> None:
        """A keyword overrides the `TWINTRACK_` setting of its name. With no model at all, the embedded one serves.

        Args:
            provider: A preset's name, such as "glm" or "ollama".
            base_url: The address of any OpenAI-compatible server.
            model: The model's name, or an Agno model of your own.
            api_key: By default the preset's usual variable, such as OPENAI_API_KEY.
            backup_models: Asked in turn when a model fails: names, `preset:model`, or Agno models.
            deadline: Seconds for a whole call, retries included.
            gguf: A model file for the embedded runtime, in place of its own.
            cache_dir: Where the embedded models are kept.
            on_result: Sees every `Result`. It may be a coroutine function.
            max_concurrency: The most requests in flight to each model.
            per_minute: The most requests a minute to each model.
            temperature: Goes to the provider, in place of a task's own.
            max_tokens: Goes to the provider, in place of a task's own.
            extra_body: Further fields for every request's JSON.
            extra_headers: Further headers, sent only to the main model's address.
            metadata: Your labels for reports, spans and log records. The provider never gets them.
            on_report: Sees a `Report` of every call, those that raise too. It may be a coroutine function.
            embedder: Shortlists many spaces: the name of an embedding model of the provider's, or an Agno embedder.
        """
        self._chat = StreamChatService(
            provider=provider,
            base_url=base_url,
            model=model,
            api_key=api_key,
            backup_models=backup_models,
            deadline=deadline,
            max_concurrency=max_concurrency,
            per_minute=per_minute,
            gguf=gguf,
            cache_dir=cache_dir,
            embedder=embedder,
        )
        self._chat.observers = [self._observer(_of_results(on_result))] if on_result else []
        self._configure(
            None,
            metadata,
            on_report,
            temperature=temperature,
            max_tokens=max_tokens,
            extra_body=extra_body,
            extra_headers=extra_headers,
        )

    def __repr__(self) -> str:
        return f"Client(models={[model.name for model in self._chat.models]})"

    def with_options(
        self,
        *,
        model: str | AgnoModel | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        extra_body: Mapping[str, Any] | None = None,
        extra_headers: Mapping[str, str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        on_report: Callable[[Report], object] | None = None,
    ) -> Self:
        """A cheap copy, which shares this client's connections, limits and knowledge of each model.

        Args:
            model: Takes the main model's place: a name at the same provider, `preset:model`, or an Agno model.
            temperature: Replaces this client's.
            max_tokens: Replaces this client's.
            extra_body: Is added to this client's, key by key.
            extra_headers: Are added to this client's, which a `model` at another address does not get.
            metadata: Is added to this client's.
            on_report: Runs beside this client's.
        """
        other = copy.copy(self)
        other._configure(
            model,
            metadata,
            on_report,
            temperature=temperature,
            max_tokens=max_tokens,
            extra_body=extra_body,
            extra_headers=extra_headers,
        )
        return other

    def _configure(
        self,
        model: str | AgnoModel | None,
        metadata: Mapping[str, Any] | None,
        on_report: Observer | None,
        **options: Any,
    ) -> None:
        if not isinstance(metadata, Mapping | None):
            raise ConfigError('metadata is a mapping, such as {"tenant": "acme"}.')
        chat = self._chat
        main = chat.models[0] if model is None else chat.known.named(model)
        inherited = chat.options if main.address == chat.models[0].address else chat.options.without_headers()
        self._chat = variant(
            chat,
            models=[main, *(backup for backup in chat.models[1:] if backup is not main)],
            options=inherited.updated(**options),
            metadata={**chat.metadata, **(metadata or {})},
            observers=[*chat.observers, *([self._observer(on_report)] if on_report else [])],
        )

    def _observer(self, observer: Observer) -> Observer:
        return observer


def _of_results(on_result: Callable[[Result[Any]], object]) -> Observer:
    return lambda report: report.result and on_result(report.result)
