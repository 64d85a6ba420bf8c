"""A space or an agent made of any object."""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, Generic, TypeVar

V = TypeVar("V", covariant=True)


@dataclass(frozen=True)
class Option(Generic[V]):
    """A space or an agent made of any object, whatever its attributes are called.

    Args:
        value: Your object. It comes back as `result.space` or `result.agent`.
        label: Its name for the model. A path, such as "Work / Notes", helps it to tell folders of one name apart.
        description: What belongs there.
        agents: A space's agents: options too, or anything else that can be an agent.
        examples: Messages or titles that are already filed there.
    """

    value: V
    label: str
    description: str = ""
    _: KW_ONLY
    agents: Iterable[Any] = ()
    examples: Iterable[str] = ()

    def __post_init__(self) -> None:
        # An option may serve many calls, and a generator would serve only the first.
        for name in ("agents", "examples"):
            if isinstance(given := getattr(self, name), Iterator):
                object.__setattr__(self, name, tuple(given))
