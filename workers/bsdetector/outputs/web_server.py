"""The web server of the workers and of `bsdetector serve`."""

import asyncio
import math
import socket
from contextlib import AbstractContextManager, nullcontext

import uvicorn
from starlette.types import ASGIApp

from bsdetector.errors import BsdetectorError

_KEEP_ALIVE_SECONDS = 75
"""Longer than clients and load balancers keep an idle connection, so that they never reuse a closed one."""


class WebServer(uvicorn.Server):
    """The server runs on the caller's event loop, so that a blocked loop fails its probes."""

    def __init__(self, app: ASGIApp, listener: socket.socket, drain_seconds: float) -> None:
        """Starts to serve, until `aclose`."""
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=math.ceil(drain_seconds),
        )
        super().__init__(config)
        listener.listen(config.backlog)
        self._serving = asyncio.create_task(self.serve([listener]))

    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Leaves signals to the command."""
        return nullcontext()

    async def aclose(self) -> None:
        """Closes the port, and gives the open requests `drain_seconds` to finish."""
        self.should_exit = True
        await self._serving


def bound_socket(host: str, port: int) -> socket.socket:
    """Takes a port, which refuses clients until a `WebServer` listens on it. Raises `BsdetectorError`."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # asyncio turns off Nagle's algorithm, which would add 40 ms to an answer, only if TCP is named here.
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        advice = "choose another --port or BSDETECTOR_HTTP_HOST"
        raise BsdetectorError(f"cannot serve on {host}:{port} ({error.strerror}); {advice}") from None
    return listener
