"""The routes `/metrics`, `/healthz` and `/readyz`, and the checks behind them."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from typing import Annotated

from fastapi import FastAPI, Query
from fastapi.responses import JSONResponse, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, ProcessCollector, generate_latest

from bsdetector.outputs.metrics import Metrics
from bsdetector.outputs.web_server import WebServer, bound_socket

log = logging.getLogger(__name__)

HealthCheck = Callable[[], str | None]
"""A check returns None when all is well, and otherwise one line that says what is wrong."""


class Health:
    """A process's metrics, and its checks of readiness and liveness."""

    def __init__(self, metrics: Metrics) -> None:
        self.metrics = metrics
        self._ready: dict[str, HealthCheck] = {}
        self._live: dict[str, HealthCheck] = {}

    def ready_unless(self, name: str, check: HealthCheck) -> None:
        """Adds or replaces a readiness check, which is a metric too."""
        self._ready[name] = check
        self.metrics.ready.labels(name).set_function(lambda: float(check() is None))

    def set_problem(self, name: str, problem: str | None) -> None:
        """Adds or replaces a readiness check that has a fixed answer."""
        self.ready_unless(name, lambda: problem)

    def live_unless(self, name: str, check: HealthCheck) -> None:
        """Adds a liveness check: one that fails only where a restart may help."""
        self._live[name] = check

    def readiness(self) -> dict[str, str | None]:
        """Returns each dependency's problem."""
        return {name: check() for name, check in self._ready.items()}

    def liveness(self) -> dict[str, str | None]:
        """Returns each liveness check's problem."""
        return {name: check() for name, check in self._live.items()}

    def add_routes(self, app: FastAPI) -> FastAPI:
        """Adds the three routes to an application, and returns it."""
        ProcessCollector(registry=self.metrics.registry)

        async def metrics() -> Response:
            """Gives the metrics, in the Prometheus text format."""
            return Response(generate_latest(self.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

        async def liveness() -> Response:
            """Answers 200 while the event loop runs and no work has stalled."""
            return _report(self.liveness())

        async def readiness(exclude: Annotated[tuple[str, ...], Query()] = ()) -> Response:
            """Gives each dependency's state, with 503 if one has a problem. `exclude` leaves some out."""
            return _report({name: each for name, each in self.readiness().items() if name not in exclude})

        for path, handler in ("/metrics", metrics), ("/healthz", liveness), ("/readyz", readiness):
            app.add_api_route(path, handler)
            app.add_api_route(path, handler, methods=["HEAD"], include_in_schema=False)
        return app

    @asynccontextmanager
    async def serve(self, host: str, port: int) -> AsyncIterator[None]:
        """Serves only these routes, as a worker does. Raises `BsdetectorError` if the port is taken."""
        app, listener = self.add_routes(FastAPI(openapi_url=None)), bound_socket(host, port)
        async with aclosing(WebServer(app, listener, drain_seconds=1)):
            log.info("serving /metrics, /healthz and /readyz", extra={"port": listener.getsockname()[1]})
            yield


def _report(problems: dict[str, str | None]) -> Response:
    body = {name: problem or "ok" for name, problem in problems.items()}
    return JSONResponse(body, 503 if any(problems.values()) else 200)
