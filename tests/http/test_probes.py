"""The routes that a worker shares with `serve`."""

import httpx2
import pytest

from bsdetector.demo.broker.ports import free_ports
from bsdetector.errors import BsdetectorError
from bsdetector.outputs.health import Health
from bsdetector.outputs.metrics import Metrics


async def test_a_worker_serves_its_probes_and_metrics_and_names_a_port_in_use():
    health, [port] = Health(Metrics()), free_ports(1)
    health.set_problem("llm", "it is down")
    http = httpx2.AsyncClient(base_url=f"http://127.0.0.1:{port}", trust_env=False)
    async with health.serve("127.0.0.1", port), http:
        reply = await http.get("/readyz")
        assert (reply.status_code, reply.json()) == (503, {"llm": "it is down"})
        assert (await http.get("/readyz?exclude=llm")).status_code == 200
        assert (await http.head("/healthz")).status_code == 200
        assert 'bsdetector_ready{check="llm"} 0' in (await http.get("/metrics")).text
        assert (await http.get("/docs")).status_code == 404
        with pytest.raises(BsdetectorError, match="--port"):
            async with Health(Metrics()).serve("127.0.0.1", port):
                pass
