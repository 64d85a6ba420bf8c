"""A provider that a request names for itself."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from urllib.parse import urlsplit

from twintrack.chat.agno_chat import AgnoChat
from twintrack.errors import ConfigError, InputError
from twintrack.generation.accounts import Accounts, GuardedModel
from twintrack.generation.loop import StreamChatService, variant
from twintrack.presets import PRESETS, Endpoint, address_of, is_loopback, normal_url, preset_name
from twintrack.web.bodies import ProviderBody
from twintrack.web.replies import RefusedError

_MOST_REMEMBERED = 256


class CallersProviders:
    def __init__(self, chat: StreamChatService) -> None:
        self._chat = chat
        self._own = chat.models[0].model.endpoint
        hosted = (each.base_url for each in PRESETS.values() if not is_loopback(urlsplit(each.base_url).hostname or ""))
        own = [self._own.base_url] if self._own else []
        self._allowed = {*hosted, *own, *map(normal_url, chat.settings.allowed_base_urls)}
        served = [*chat.models, *map(chat.known.named, chat.settings.allowed_models)]
        self._served = {(each.address, each.name): each for each in reversed(served)}
        self._accounts_of = lru_cache(_MOST_REMEMBERED)(lambda *_: Accounts(chat.settings))

    def chat_for(self, body: ProviderBody, header_key: str | None) -> StreamChatService:
        key = (body.api_key.get_secret_value() if body.api_key else header_key or "").strip() or None
        if not (body.provider or body.base_url or body.model or key):
            return self._chat
        try:
            endpoint = self._endpoint(body, key)
        except ConfigError as error:
            raise InputError(str(error)) from None
        own, served = self._own, self._served.get((endpoint.base_url, endpoint.model))
        if served and (key is None or (served.model.endpoint and key == served.model.endpoint.api_key)):
            # The very model, whatever `provider` the request gave, so that its limit holds.
            return self._chat if served is self._chat.models[0] else variant(self._chat, models=[served])
        if key is None and own and endpoint.base_url == own.base_url:
            advice = "Send a key of your own, or add it to TWINTRACK_ALLOWED_MODELS."
            raise RefusedError(403, "model_not_allowed", f"This model is not served on the service's key. {advice}")
        # Limits and refusals belong to an account, but a key lives only as long as its request.
        account = hashlib.sha256((endpoint.api_key or "").encode()).digest()
        accounts = self._accounts_of(replace(endpoint, api_key=None), account)
        return variant(self._chat, models=[GuardedModel(AgnoChat(endpoint), accounts)])

    def _endpoint(self, body: ProviderBody, key: str | None) -> Endpoint:
        provider = preset_name(body.provider) if body.provider else None
        given = body.base_url or (address_of(provider) if provider else self._own and self._own.base_url)
        if not given:
            raise InputError("A `model` or a key needs a `provider` or a `baseUrl` beside it.")
        base_url = self._checked(given)
        own = self._own if self._own and self._own.base_url == base_url else None
        model = body.model or (own and own.model)
        if not model:
            raise InputError("A `provider` or a `baseUrl` needs a `model` beside it.")
        return Endpoint(base_url, model, key, provider or (own.provider if own else None))

    def _checked(self, base_url: str) -> str:
        with suppress(ConfigError):
            if (normal := normal_url(base_url)) in self._allowed:
                return normal
        raise RefusedError(403, "base_url_not_allowed", "This base URL is not in TWINTRACK_ALLOWED_BASE_URLS.")
