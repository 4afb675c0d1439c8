"""Loopback ports for a server that binds them itself, and again after a restart."""

import random
import socket

HOST = "127.0.0.1"

# Below the ranges that systems give to outgoing connections, which could take a port before the server does.
_CANDIDATES = range(20_000, 32_000)


def port_problem(port: int) -> str | None:
    """Why nothing could listen on the port now, or None."""
    try:
        socket.create_server((HOST, port)).close()
    except OverflowError:
        return "it is not a port number"
    except PermissionError:
        return "it is not permitted"
    except OSError:
        return "it is in use"
    return None


def free_ports(count: int) -> list[int]:
    """Different ports that nothing listens on."""
    choose = random.SystemRandom()  # Processes that seed `random` alike must still differ here.
    for _ in range(100):
        ports = choose.sample(_CANDIDATES, count)
        if not any(port_problem(port) for port in ports):
            return ports
    raise OSError(f"no free port on {HOST}")
