"""Loopback ports for a server that binds them itself, and again after a restart."""

import os
import random
import socket
from itertools import filterfalse, islice

HOST = "127.0.0.1"

# Below the ranges that systems give to outgoing connections, which could take a port before the server does.
_CANDIDATES = range(20_000, 32_000)


def port_problem(port: int) -> str | None:
    """Says why nothing could listen on the port now, if that is so."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        return os.strerror(error.errno or 0)
    return None


def free_ports(count: int) -> list[int]:
    """Returns different ports that nothing listens on."""
    choose = random.SystemRandom()  # Processes that seed `random` alike must still differ here.
    return list(islice(filterfalse(port_problem, choose.sample(_CANDIDATES, 100 * count)), count))
