"""How each family of Agno's model classes takes a schema, parameters and images. A request comes in OpenAI's terms."""

import base64
import binascii
import copy
import json
from collections.abc import Mapping, Sequence
from typing import Any

from agno.media import Image
from agno.models.base import Model
from agno.models.message import Message
from openai import Omit
from pydantic import BaseModel

from twintrack.chat.completions import CompletionWatch, relay
from twintrack.chat.faults import Diagnosis
from twintrack.chat.options import RequestOptions
from twintrack.chat.per_loop import PerLoop
from twintrack.chat.request import Body, ChatRequest
from twintrack.chat.sdk_watch import SdkWatch
from twintrack.chat.watch import Watch
from twintrack.errors import ConfigError, InputError, ProviderError
from twintrack.messages import text_of
from twintrack.parsing.fitting.schema import Schema
from twintrack.parsing.fitting.schemas import compiled
from twintrack.presets import Endpoint, SchemaMode, always_thinks
from twintrack.usage import Usage

# Agno's fields for each of OpenAI's parameters.
_FIELDS = {
    "max_tokens": ("max_tokens", "max_output_tokens"),
    "max_completion_tokens": ("max_completion_tokens",),
    "stop": ("stop", "stop_sequences"),
    **{name: (name,) for name in ("temperature", "top_p", "seed", "presence_penalty", "frequency_penalty")},
}
_SENT_BY_AGNO = {"messages", "stream", "stream_options", "response_format", *_FIELDS}


class Family:
    """The default behaviour, used for a model class that is not known here."""

    client_getter = "get_async_client"
    takes_image_urls = False  # Agno would fetch the image itself, blocking, from wherever a user's URL points.

    def __init__(self, model: Model) -> None:
        self.model: Any = model
        self._latest: Any = model
        self._clients = PerLoop(self.connect, self.disconnect)

    @property
    def key(self) -> str | None:
        """The API key, which Agno may read from the environment only when it connects."""
        key = getattr(self._latest, "api_key", None)
        return key if isinstance(key, str) else None

    @property
    def schema_mode(self) -> SchemaMode:
        takes_schema = self.model.supports_native_structured_outputs or self.model.supports_json_schema_outputs
        return "json_schema" if takes_schema else "json_object"

    @property
    def thinking_off(self) -> Sequence[Mapping[str, Any]]:
        return ()

    def can_hold(self, schema: Schema) -> bool:
        return True

    def usage(self, counts: Any) -> Usage | None:
        """From Agno's metrics."""
        names = ("input_tokens", "output_tokens", "cache_read_tokens", "reasoning_tokens")
        usage = Usage(*(getattr(counts, name) or 0 for name in names))
        return usage if usage.total_tokens else None

    def watch(self, diagnosis: Diagnosis) -> Watch:
        return SdkWatch(diagnosis)

    async def attach(self, model: Any, watch: Any) -> None:
        """Give a copy of the model the client that the watch sees."""
        if (client := await self._clients.get()) is not None:
            setattr(model, self.client_getter, lambda: watch.around(client))

    def connect(self) -> Any:
        """The SDK's client for this event loop, or None to leave that to the model."""
        return None

    async def disconnect(self, client: Any) -> None:
        """Close what `connect` opened."""

    def prepare(self, model: Any, request: ChatRequest, body: Body) -> Any:
        """Set the body's parameters on a copy of the model, and give the `response_format` that it takes."""
        for parameter, fields in _FIELDS.items():
            for name in fields:
                is_free = getattr(model, name, 0) is None or (hasattr(model, name) and _is_chosen(parameter, request))
                if parameter in body and is_free:
                    setattr(model, name, body[parameter])
        if request.options.extra_body or request.options.extra_headers:
            self._add_extras(model, request.options)
        return self._response_format(model, request, body.get("response_format"))

    def _add_extras(self, model: Any, options: RequestOptions) -> None:
        raise ConfigError(f"{type(model).__name__} takes no extra_body or extra_headers; set them on that model.")

    def _response_format(self, model: Any, request: ChatRequest, wanted: dict[str, Any] | None) -> Any:
        schema = request.output_schema
        is_model = isinstance(schema, type) and issubclass(schema, BaseModel) and not compiled(schema).is_wrapped
        return schema if _schema_in(wanted) and is_model and model.supports_native_structured_outputs else wanted

    def message(self, message: Mapping[str, Any]) -> Message:
        parts = message["content"] if isinstance(message["content"], list) else ()
        images = [self._image(part) for part in parts if part.get("type", "text") != "text"]
        return Message(role=message["role"], content=text_of(message), images=images or None)

    def _image(self, part: Mapping[str, Any]) -> Image:
        url = _url_of(part)
        if url.startswith("data:"):
            kind, _, data = url.removeprefix("data:").partition(";base64,")
            try:
                return Image(content=base64.b64decode(data), mime_type=kind, format=kind.partition("/")[2])
            except (binascii.Error, ValueError):
                raise InputError("An image's data: URL is not in base64.") from None
        if url and self.takes_image_urls:
            return Image(url=url)
        takes = "text and images" if self.takes_image_urls else "text, and images as data: URLs"
        raise ProviderError(f"Through Agno, {self.model.id} takes only {takes}.", code="request_rejected")

    def _new_client(self, **fields: Any) -> Any:
        self._latest = copy.copy(self.model)
        vars(self._latest).update(fields)
        return getattr(self._latest, self.client_getter)()


class _Stainless(Family):
    """The SDKs of OpenAI and Anthropic, which are made by one generator."""

    takes_image_urls = True

    def connect(self) -> Any:
        # Agno 2 would share one HTTP client between all event loops.
        own = {} if self._has_callers_client else {"http_client": self._http_client()}
        return self._new_client(**own).with_options(max_retries=0)

    async def disconnect(self, client: Any) -> None:
        if not self._has_callers_client:
            await client.close()

    def _add_extras(self, model: Any, options: RequestOptions) -> None:
        _add_parameters(model, "extra_body", options.extra_body)
        _add_parameters(model, "extra_headers", options.extra_headers)

    @property
    def _has_callers_client(self) -> bool:
        return bool(
            self.model.async_client or self.model.http_client or "http_client" in (self.model.client_params or ())
        )

    def _http_client(self) -> Any:
        from openai import DefaultAsyncHttpxClient

        return DefaultAsyncHttpxClient(follow_redirects=False)


class OpenAIChatFamily(_Stainless):
    """Presets, and a caller's `OpenAIChat`, `OpenAILike` and their subclasses."""

    def __init__(self, model: Model, endpoint: Endpoint | None = None) -> None:
        super().__init__(model)
        self._endpoint, self._sdk = endpoint, None

    @property
    def key(self) -> str | None:
        return self._endpoint.api_key if self._endpoint else super().key

    def watch(self, diagnosis: Diagnosis) -> Watch:
        if self._endpoint:
            headers = {"content-type": "application/json"} | (
                {"authorization": f"Bearer {self.key}"} if self.key else {}
            )
            headers |= {name.lower(): value for name, value in diagnosis.request.options.extra_headers.items()}
            return CompletionWatch(diagnosis, headers=headers)
        model = self.model
        own = getattr(
            model.async_client, "_client", model.http_client or (model.client_params or {}).get("http_client")
        )
        return CompletionWatch(diagnosis, own if hasattr(own, "aclose") else None)

    async def attach(self, model: Any, watch: Any) -> None:
        if self._sdk is None:
            parameters = (self.model.client_params or {}) | {"http_client": relay()}
            made = self._new_client(http_client=relay(), client_params=parameters)
            self._sdk = made.with_options(max_retries=0, http_client=relay())
        model.async_client = self._sdk

    def prepare(self, model: Any, request: ChatRequest, body: Body) -> Any:
        more = {name: value for name, value in body.items() if name not in _SENT_BY_AGNO}
        try:
            json.dumps([more, *map(body.get, _FIELDS)], allow_nan=False)
        except (ValueError, TypeError) as error:
            raise InputError(f"The request cannot be sent as JSON: {type(error).__name__}.") from None
        more = {name: value for name, value in more.items() if getattr(model, name, None) is None}
        _add_parameters(model, "extra_body", {"stream_options": Omit()} if "stream_options" not in body else {}, more)
        return super().prepare(model, request, body)

    def _response_format(self, model: Any, request: ChatRequest, wanted: dict[str, Any] | None) -> Any:
        return wanted

    def message(self, message: Mapping[str, Any]) -> Message:
        return Message(role=message["role"], content=message["content"])


class _OpenAIResponses(_Stainless):
    def _response_format(self, model: Any, request: ChatRequest, wanted: dict[str, Any] | None) -> Any:
        return {"type": "json_schema", **wanted["json_schema"]} if wanted and _schema_in(wanted) else wanted


class _Claude(_Stainless):
    @property
    def schema_mode(self) -> SchemaMode:
        return "json_schema" if self.model.supports_native_structured_outputs else "prompt"

    def usage(self, counts: Any) -> Usage | None:
        """Claude counts the input that it reads from its cache, or writes there, apart from the rest."""
        apart = Usage(input_tokens=(counts.cache_read_tokens or 0) + (counts.cache_write_tokens or 0))
        return (usage := super().usage(counts)) and usage + apart

    def can_hold(self, schema: Schema) -> bool:
        """Claude allows no additional properties in any object, so a free-form dict could only come back empty."""
        return not _has_open_object(schema.document)

    def _response_format(self, model: Any, request: ChatRequest, wanted: dict[str, Any] | None) -> Any:
        from anthropic import transform_schema

        if schema := _schema_in(wanted):
            # Agno 2 hands a format to the SDK under an older name, which the SDK cannot stream.
            config = {"format": {"type": "json_schema", "schema": transform_schema(schema)}}
            own = getattr(model, "output_config", None) or (model.request_params or {}).get("output_config") or {}
            _add_parameters(model, "extra_body", {"output_config": config | own})

    def message(self, message: Mapping[str, Any]) -> Message:
        if isinstance(message["content"], str):
            return super().message(message)
        return Message(role=message["role"], content=[self._block(part) for part in message["content"]])

    def _block(self, part: Mapping[str, Any]) -> dict[str, Any]:
        if part.get("type", "text") == "text":
            return {"type": "text", "text": part.get("text", "")}
        image = self._image(part)
        data = {"type": "base64", "media_type": image.mime_type, "data": _url_of(part).partition(",")[2]}
        return {"type": "image", "source": {"type": "url", "url": image.url} if image.url else data}

    def _http_client(self) -> Any:
        from anthropic import DefaultAsyncHttpxClient

        return DefaultAsyncHttpxClient(follow_redirects=False)


class _Gemini(Family):
    client_getter = "get_client"

    def usage(self, counts: Any) -> Usage | None:
        """Gemini counts its thoughts apart from its output."""
        return (usage := super().usage(counts)) and usage + Usage(output_tokens=usage.reasoning_tokens)

    def connect(self) -> Any:
        return self._new_client()

    async def disconnect(self, client: Any) -> None:
        if client is not self.model.client:
            await client.aio.aclose()

    def _add_extras(self, model: Any, options: RequestOptions) -> None:
        http = {"extra_body": options.extra_body, "headers": options.extra_headers}
        model.generative_model_kwargs = (model.generative_model_kwargs or {}) | {"http_options": http}

    def _response_format(self, model: Any, request: ChatRequest, wanted: dict[str, Any] | None) -> Any:
        model.generation_config = copy.copy(model.generation_config)  # Agno writes each request's settings into it.
        if wanted:
            asked = {"response_mime_type": "application/json", "response_json_schema": _schema_in(wanted)}
            model.generative_model_kwargs = asked | (model.generative_model_kwargs or {})


class _Ollama(Family):
    @property
    def thinking_off(self) -> Sequence[Mapping[str, Any]]:
        return ({"think": "low" if always_thinks(self.model.id) else False},)

    def connect(self) -> Any:
        return self._new_client()

    async def disconnect(self, client: Any) -> None:
        if client is not self.model.async_client and hasattr(client, "close"):
            await client.close()

    def prepare(self, model: Any, request: ChatRequest, body: Body) -> Any:
        options = {_ollamas(name): body[name] for name in _FIELDS if name in body}
        own = {name: value for name, value in dict(model.options or {}).items() if value is not None}
        chosen = {_ollamas(name): body[name] for name in _FIELDS if name in body and _is_chosen(name, request)}
        model.options = options | own | chosen or None
        if request.options.extra_headers:
            raise ConfigError("Ollama's SDK takes no headers for one request; give them in its client_params.")
        thinking = {"think": body["think"]} if "think" in body else {}
        model.request_params = thinking | (model.request_params or {}) | request.options.extra_body
        if wanted := body.get("response_format"):
            model.format = model.format or _schema_in(wanted) or "json"


_BY_CLASS_NAME: dict[str, type[Family]] = {
    "OpenAIChat": OpenAIChatFamily,
    "OpenAIResponses": _OpenAIResponses,
    "Claude": _Claude,
    "Gemini": _Gemini,
    "Ollama": _Ollama,
}


def family_of(model: Model) -> Family:
    """By name, since a class cannot be imported without its SDK."""
    names = (kind.__name__ for kind in type(model).__mro__ if kind.__module__.startswith("agno."))
    return next((_BY_CLASS_NAME[name] for name in names if name in _BY_CLASS_NAME), Family)(model)


def _is_chosen(parameter: str, request: ChatRequest) -> bool:
    """Whether it is one of the client's options, which win over the model's own."""
    return getattr(request.options, parameter, None) is not None


def _ollamas(parameter: str) -> str:
    return "num_predict" if "tokens" in parameter else parameter


def _add_parameters(model: Any, name: str, more: Mapping[str, Any], defaults: Mapping[str, Any] | None = None) -> None:
    """Add to one of the SDK's arguments, without changing what the caller's model holds."""
    given = model.request_params or {}
    own = given.get(name) or getattr(model, name, None) or {}
    model.request_params = given | {name: {**(defaults or {}), **own, **more}}


def _schema_in(response_format: dict[str, Any] | None) -> Any:
    return (response_format or {}).get("json_schema", {}).get("schema")


def _url_of(part: Mapping[str, Any]) -> str:
    given = part.get("image_url")
    return str((given.get("url") if isinstance(given, Mapping) else given) or "")


def _has_open_object(schema: Any) -> bool:
    if isinstance(schema, list):
        return any(map(_has_open_object, schema))
    if not isinstance(schema, dict):
        return False
    is_open = schema.get("type") == "object" and (not schema.get("properties") or schema.get("additionalProperties"))
    return bool(is_open) or any(map(_has_open_object, schema.values()))
