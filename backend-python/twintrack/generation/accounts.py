"""A model behind its policies. What they learn is kept for each credential, so a tenant's trouble stays theirs."""

import hashlib
import threading
from dataclasses import dataclass

from cachetools import LRUCache

from twintrack.chat.model import ChatModel
from twintrack.chat.options import RequestOptions
from twintrack.generation.breaker import Breaker
from twintrack.generation.downgrade import Downgrade
from twintrack.generation.exchange import Receiver, Sender
from twintrack.generation.limiter import Limiter
from twintrack.settings import Settings

_MAX_ACCOUNTS = 1024


class Account:
    """A request passes the breaker, the downgrade and the limiter, in that order. It holds no key."""

    def __init__(self, inner: Sender, settings: Settings) -> None:
        self.limiter = Limiter(inner, settings.max_concurrency, settings.per_minute, learns=True)
        self.downgrade = Downgrade(self.limiter)
        self.breaker = Breaker(self.downgrade, settings.deadline)
        self.send = self.breaker.send
        # With thinking on, and with it off: whether the last reply began with reasoning that had no opening marker.
        self.omits_opener: dict[bool, bool] = {}


class Accounts:
    """Those of one model. The limits that were set hold for all of them together."""

    def __init__(self, settings: Settings) -> None:
        limits = settings.max_concurrency, settings.per_minute
        self._inner: Sender = Limiter(Receiver(), *limits, learns=False) if any(limits) else Receiver()
        self._settings, self._lock = settings, threading.Lock()
        self._by_credentials: LRUCache[bytes, Account] = LRUCache(_MAX_ACCOUNTS)
        self.own = Account(self._inner, settings)  # For requests on the model's own key.

    def of(self, options: RequestOptions) -> Account:
        given = options.only_credentials() if options.extra_headers or options.extra_body else options
        if not (given.extra_headers or given.extra_body):
            return self.own
        digest = hashlib.sha256(given.model_dump_json().encode()).digest()
        with self._lock:
            if digest not in self._by_credentials:
                self._by_credentials[digest] = Account(self._inner, self._settings)
            return self._by_credentials[digest]


@dataclass(frozen=True, eq=False)
class GuardedModel:
    model: ChatModel
    accounts: Accounts

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def address(self) -> object:
        return self.model.address
