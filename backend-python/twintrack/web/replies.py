"""JSON in and out, and errors as the caller should see them."""

import logging
import math
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic_core import from_json, to_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from twintrack.errors import ConfigError, DeadlineError, InputError, ProviderError, TwintrackError
from twintrack.parsing.syntax.strict import without_half_escapes
from twintrack.serving.served import problem_in
from twintrack.store.errors import ConflictError, NotFoundError, StoreUnavailableError

logger = logging.getLogger("twintrack")


class RefusedError(TwintrackError):
    """The service will not take this request."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message, code=code)
        self.status = status


_STATUSES = [
    (InputError, 400),
    (NotFoundError, 404),
    (ConflictError, 409),
    (StoreUnavailableError, 503),
    (ConfigError, 503),
    (DeadlineError, 504),
]
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}
_CODES = {400: "bad_input", 401: "unauthorized", 403: "forbidden", 404: "not_found", 405: "method_not_allowed"}


def json_reply(data: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(to_json(data, inf_nan_mode="null"), status, headers, "application/json")


def explain(error: Exception) -> tuple[int, dict[str, str]]:
    """The status, and the body of `error` and `code`."""
    if isinstance(error, RequestValidationError):
        error = InputError(_first_problem(error))
    if isinstance(error, HTTPException):
        return error.status_code, {"error": f"{error.detail}.", "code": _CODES.get(error.status_code, "http_error")}
    if isinstance(error, ClientDisconnect):
        return 499, {"error": "The caller left.", "code": "caller_left"}
    if not isinstance(error, TwintrackError):
        logger.error("A request failed unexpectedly.", exc_info=error)
        return 500, {"error": "Something went wrong in the service; its log says what.", "code": "internal"}
    by_kind = next((status for kind, status in _STATUSES if isinstance(error, kind)), 502)
    status = error.status if isinstance(error, RefusedError) else 413 if error.code == "too_large" else by_kind
    return status, {"error": str(error), "code": error.code}


def as_openai_error(status: int, body: dict[str, str]) -> dict[str, Any]:
    kind = "authentication_error" if status == 401 else "invalid_request_error" if status < 500 else "server_error"
    return {"error": {"message": body["error"], "type": kind, "param": None, "code": body["code"]}}


def error_reply(path: str, error: Exception) -> Response:
    status, body = explain(error)
    # The task was already retried here, and the openai SDK would do it all again.
    headers = _HEADERS.get(status, {"X-Should-Retry": "false"} if path.startswith("/v1") else None)
    if isinstance(error, HTTPException) and error.headers:
        headers = dict(error.headers)
    if isinstance(error, ProviderError) and error.retry_after is not None:
        headers = {"Retry-After": str(math.ceil(error.retry_after))} | (headers or {})
    return json_reply(as_openai_error(status, body) if path.startswith("/v1") else body, status, headers)


def _first_problem(error: RequestValidationError) -> str:
    problem = error.errors()[0]
    if len(problem["loc"]) < 2 and problem["type"] != "value_error":
        return "The body must be a JSON object, sent with Content-Type: application/json."
    return problem_in(problem | {"loc": problem["loc"][1:]})


class _JsonRequest(Request):
    async def json(self) -> Any:
        try:
            text = (await self.body()).decode("utf-8-sig")
            # A frontend that clips a string by its length may leave half an emoji at the end.
            return from_json(without_half_escapes(text), allow_inf_nan=False)
        except ValueError as error:
            raise HTTPException(400, f"The body is not JSON in UTF-8 ({error})") from None


class JsonRoute(APIRoute):
    """A route whose body holds nothing that could not be sent or stored again: no NaN, no lone surrogate."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def with_json(request: Request) -> Response:
            return await handle(_JsonRequest(request.scope, request.receive))

        return with_json
