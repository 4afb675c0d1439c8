"""The FastAPI application: what all routes share, the probes, and the OpenAPI page."""

import hmac
import logging
import time
from collections.abc import Callable, Coroutine
from ipaddress import ip_address
from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.routing import APIRoute
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi_offline import FastAPIOffline
from google.rpc.status_pb2 import Status
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic.json_schema import models_json_schema
from starlette.requests import ClientDisconnect

from bsdetector import __version__
from bsdetector.http.errors import Refused, as_refusal
from bsdetector.http.routes import BODY_MODELS, PROTOBUF, Routes, media_type
from bsdetector.outputs.health import Health
from bsdetector.settings import Settings

log = logging.getLogger(__name__)

_RETRY = {"Retry-After": "1"}
_ERROR_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: _RETRY, 503: _RETRY}


def is_loopback(host: str | None) -> bool:
    """Whether a host name or an address can only mean this machine."""
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def create_app(routes: Routes, settings: Settings, health: Health) -> FastAPI:
    """The application, with the `/v1` routes behind the token."""
    app: FastAPI = FastAPIOffline(
        title="BSDetector",
        summary="Confidence scores for LLM responses.",
        version=__version__,
        redoc_url=None,
        separate_input_output_schemas=False,
    )
    router = APIRouter(route_class=_route_class(health), dependencies=[Depends(_authoriser(settings))])
    routes.add_to(router)
    app.include_router(router)

    @app.get("/", include_in_schema=False)
    async def index() -> Response:
        return RedirectResponse("docs")

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """The metrics, in the Prometheus text format."""
        return Response(generate_latest(health.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/healthz")
    async def liveness() -> Response:
        """200 while the event loop runs."""
        return _report(health.liveness())

    @app.get("/readyz")
    async def readiness(exclude: Annotated[list[str] | None, Query()] = None) -> Response:
        """Each dependency's state, with 503 if one has a problem. `exclude` leaves some out."""
        return _report(
            {name: each for name, each in health.readiness().items() if name not in (exclude or ())}
        )

    _describe_bodies(app)
    return app


def _report(problems: dict[str, str | None]) -> Response:
    body = {name: problem or "ok" for name, problem in problems.items()}
    return JSONResponse(body, 503 if any(problems.values()) else 200)


def _describe_bodies(app: FastAPI) -> None:
    """The routes parse their own bodies, so FastAPI does not know the models that they refer to."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        _, schemas = models_json_schema(
            [(model, "validation") for model in BODY_MODELS], ref_template="#/components/schemas/{model}"
        )
        document["components"]["schemas"] |= schemas["$defs"]
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def _authoriser(settings: Settings) -> Callable[..., Coroutine[Any, Any, None]]:
    token = settings.api_token.get_secret_value().encode() if settings.api_token else None
    bearer = HTTPBearer(auto_error=False, description="BSDETECTOR_API_TOKEN, if the server has one.")

    async def authorise(
        request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]
    ) -> None:
        if token:
            if not (given and hmac.compare_digest(given.credentials.encode(), token)):
                raise Refused(401, "unauthorized", "send BSDETECTOR_API_TOKEN as `Authorization: Bearer`")
        elif (origin := request.headers.get("origin")) and not _is_local_page(origin):
            # Any web page can make a browser post to loopback, and so spend the LLM's budget.
            raise Refused(403, "forbidden", "a page on another host needs BSDETECTOR_API_TOKEN")

    return authorise


def _is_local_page(origin: str) -> bool:
    try:
        return is_loopback(urlsplit(origin).hostname)
    except ValueError:
        return False


def _route_class(health: Health) -> type[APIRoute]:
    class MeasuredRoute(APIRoute):
        """Counts and times each request, and turns every exception into an error with a cause."""

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def measured(request: Request) -> Response:
                started = time.monotonic()
                try:
                    response = await handle(request)
                except Exception as error:
                    response = _error_response(request, _refusal(error))
                health.metrics.http_requests.labels(self.path, response.status_code).inc()
                health.metrics.http_seconds.labels(self.path).observe(time.monotonic() - started)
                return response

            return measured

    return MeasuredRoute


def _refusal(error: Exception) -> Refused:
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        return Refused(422, "invalid_parameter", f"{problem['loc'][-1]}: {problem['msg']}")
    if isinstance(error, ClientDisconnect):
        return Refused(499, "disconnected", "the client closed the connection")
    if refusal := as_refusal(error):
        return refusal
    log.error("a request failed", exc_info=error)
    return Refused(500, "internal_error", f"the server raised {type(error).__name__}; see its log")


def _error_response(request: Request, refusal: Refused) -> Response:
    """OTLP wants an error in the request's own encoding."""
    headers = _ERROR_HEADERS.get(refusal.status)
    if headers is _RETRY and request.url.path.endswith("/v1/traces"):
        headers = None  # An exporter has few tries, and its own backoff spreads them over a longer time.
    if media_type(request) == PROTOBUF:
        body = Status(message=refusal.problem.message).SerializeToString()
        return Response(body, refusal.status, headers, PROTOBUF)
    return JSONResponse(refusal.problem.model_dump(), refusal.status, headers)
