"""A forked worker, as under gunicorn or Celery, inherits locks and queues but none of the threads that serve them."""

import os
import weakref
from collections.abc import Callable
from typing import Any

_resets: weakref.WeakKeyDictionary[Any, Callable[[Any], None]] = weakref.WeakKeyDictionary()


def after_fork(method: Any) -> None:
    """Call this bound method in each forked child, for as long as its object lives."""
    _resets[method.__self__] = method.__func__


def _reset_all() -> None:
    for owner, reset in list(_resets.items()):
        reset(owner)


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(after_in_child=_reset_all)
