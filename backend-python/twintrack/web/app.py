"""The service, put together."""

from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from twintrack.serving.served import TaskFunction
from twintrack.web import openai_routes, space_routes, task_routes
from twintrack.web.access import logged_in
from twintrack.web.bodies import ErrorReply
from twintrack.web.guard import Guard, route_path
from twintrack.web.openapi import complete
from twintrack.web.replies import RefusedError, error_reply
from twintrack.web.service import Service, service_of

_STATIC = Path(__file__).with_name("static")
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}

_router, _metrics_router = APIRouter(tags=["operations"]), APIRouter(tags=["operations"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@_router.get("/api/health")
async def health() -> Health:
    """The process is up. It asks neither the model nor the database."""
    return Health()


@_router.get("/api/ready", responses={503: {"model": ErrorReply}})
async def ready(request: Request) -> Health:
    """503 while every model is cooling down after an outage. It is for alerts, and calls no model."""
    models = service_of(request).chat.models
    down = [(each.name, outage.code) for each in models if (outage := each.accounts.own.breaker.outage)]
    if len(down) == len(models):
        # Codes alone: this route needs no token, and a message may hold an address.
        raise RefusedError(
            503, down[0][1], f"Every model is down: {', '.join(f'{name} ({code})' for name, code in down)}."
        )
    return Health()


@_metrics_router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """Calls, repairs, time and tokens, in Prometheus format."""
    return Response(service_of(request).metrics.render(), media_type=CONTENT_TYPE_LATEST)


@_router.get("/", include_in_schema=False)
async def playground() -> Response:
    return FileResponse(_STATIC / "index.html", headers=_PAGE_HEADERS)


class _PageFiles(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers.update(_PAGE_HEADERS)
        return response


def create_app(
    *, user: Callable[..., Any] | None = None, tasks: Iterable[TaskFunction | str] | None = None, **settings: Any
) -> FastAPI:
    """The service, to run or to mount. With neither `user` nor tokens, it serves only callers on this machine.

    Args:
        user: A FastAPI dependency that returns the caller's id, or raises. It guards the routes and names the owner.
        tasks: Functions that return a `Task`, each served as the built-in ones are. By default, `TWINTRACK_TASKS`.
        settings: Each overrides the `TWINTRACK_` setting of its name.
    """
    return app_for(Service(tasks=tasks, **settings), user)


def app_for(service: Service, user: Callable[..., Any] | None = None) -> FastAPI:
    app = FastAPI(
        title="twintrack",
        version=version("twintrack"),
        lifespan=lambda _: service.running(),
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    login, origins = [logged_in(user)] if user else [], service.settings.origins()
    served = task_routes.router_for(service.catalog)
    for router in (served, task_routes.router, openai_routes.router, space_routes.router, _metrics_router):
        app.include_router(router, dependencies=login)
    app.include_router(_router)
    app.mount("/static", _PageFiles(directory=_STATIC))
    for error in (RequestValidationError, HTTPException):
        app.add_exception_handler(error, _handle)
    app.add_middleware(Guard, settings=service.settings, has_login=bool(user))
    app.add_middleware(
        CORSMiddleware,
        allow_origins=sorted(origins),
        allow_credentials=bool(user) and "*" not in origins,
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=["Retry-After"],
    )
    complete(app, needs_token=bool(service.settings.tokens))
    return app


async def _handle(request: Request, error: Exception) -> Response:
    return error_reply(route_path(request.scope), error)
