"""A provider that a request names for itself."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from urllib.parse import urlsplit

from twintrack.chat.dialect import Dialect
from twintrack.chat.provider import ProviderChat
from twintrack.errors import ConfigError, InputError
from twintrack.generation.runner import Runner
from twintrack.providers import PRESETS, Endpoint, normal_url, preset_name
from twintrack.settings import Settings
from twintrack.web.bodies import ProviderBody
from twintrack.web.guard import is_loopback
from twintrack.web.replies import RefusedError

_MOST_REMEMBERED = 256


class CallersProviders:
    def __init__(self, settings: Settings, runner: Runner) -> None:
        self._runner = runner
        self._own = runner.models[0].endpoint if isinstance(runner.models[0], ProviderChat) else None
        hosted = (each.base_url for each in PRESETS.values() if not is_loopback(urlsplit(each.base_url).hostname or ""))
        own = [self._own.base_url] if self._own else []
        self._allowed = {*hosted, *own, *map(normal_url, settings.allowed_base_urls)}
        # All that is kept of a caller's provider is which parameters it takes. The key lives as long as its request.
        self._dialect_of = lru_cache(_MOST_REMEMBERED)(lambda keyless: Dialect(keyless.preset))

    def runner(self, body: ProviderBody, header_key: str | None) -> Runner:
        key = (body.api_key.get_secret_value() if body.api_key else header_key or "").strip() or None
        if not (body.provider or body.base_url or body.model or key):
            return self._runner
        try:
            endpoint = self._endpoint(body, key)
        except ConfigError as error:
            raise InputError(str(error)) from None
        if endpoint == self._own:
            return self._runner
        model = ProviderChat(endpoint, self._dialect_of(replace(endpoint, api_key=None)))
        return replace(self._runner, models=[model])

    def _endpoint(self, body: ProviderBody, key: str | None) -> Endpoint:
        provider = preset_name(body.provider) if body.provider else None
        given = body.base_url or (PRESETS[provider].base_url if provider else self._own and self._own.base_url)
        if not given:
            raise InputError("A `model` or a key needs a `provider` or a `baseUrl` beside it.")
        base_url = self._checked(given)
        own = self._own if self._own and self._own.base_url == base_url else None
        model = body.model or (own and own.model)
        if not model:
            raise InputError("A `provider` or a `baseUrl` needs a `model` beside it.")
        if own:
            return Endpoint(base_url, model, key or own.api_key, provider or own.provider)
        return Endpoint(base_url, model, key, provider)

    def _checked(self, base_url: str) -> str:
        with suppress(ConfigError):
            if (normal := normal_url(base_url)) in self._allowed:
                return normal
        raise RefusedError(403, "base_url_not_allowed", "This base URL is not in TWINTRACK_ALLOWED_BASE_URLS.")
