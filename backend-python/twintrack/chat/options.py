"""What the caller adds to every request. It wins over a task's own settings."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StringConstraints, ValidationError, field_validator

from twintrack.errors import ConfigError

_HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_!#$%&'*+.^`|~-]+$")]
_HeaderValue = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[\t -~]*$")]
_EXTRAS = ("extra_body", "extra_headers")
_CREDENTIAL = re.compile(
    r"auth|cookie|credential|secret|(?<!idempotency.)(?<!cache.)key$|token$|organi[sz]ation|project", re.I
)


class RequestOptions(BaseModel):
    model_config = ConfigDict(frozen=True)

    temperature: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    max_tokens: int | None = Field(default=None, gt=0)
    extra_body: dict[str, JsonValue] = {}
    extra_headers: dict[_HeaderName, _HeaderValue] = Field(default={}, repr=False)

    @field_validator("extra_body")
    @classmethod
    def _leaves_the_chat_alone(cls, body: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if own := body.keys() & {"messages", "model", "stream"}:
            raise ValueError(f"twintrack sets {min(own)!r} itself")
        return body

    def only_credentials(self) -> Self:
        """Those that say whose account a request is on. A request id or a trace header does not."""
        kept = {name: {k: v for k, v in getattr(self, name).items() if _CREDENTIAL.search(k)} for name in _EXTRAS}
        return self.model_construct(None, **kept)

    def without_headers(self) -> Self:
        """For another server than the one that they were given for, since a header may hold a key."""
        return self.model_copy(update={"extra_headers": {}})

    def updated(self, **given: Any) -> Self:
        """None keeps an option as it is, and a mapping is added to the one that is there."""
        values = dict(self)
        for name, value in given.items():
            if value is not None:
                is_added = isinstance(value, Mapping) and isinstance(values[name], dict)
                values[name] = {**values[name], **value} if is_added else value
        try:
            return self.model_validate(values)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            raise ConfigError(
                f"{first['loc'][0]} is not valid: {first['msg'].removeprefix('Value error, ')}."
            ) from None


NO_OPTIONS = RequestOptions()
