"""The chart in a real kube-apiserver with etcd. There is no node, so pods are admitted and never run."""

import json
import ssl
import urllib.error
import urllib.request
from contextlib import ExitStack
from copy import deepcopy

import pytest
import trustme

from bsdetector.demo.broker.ports import free_ports
from tests.support.chart import CHART, VALUE_SETS
from tests.support.tools import run, running, tool
from tests.support.waiting import until

pytestmark = pytest.mark.long

TOKEN = "test-token"
# Stand-ins for the operators' own definitions: these check an object's name and labels, but not its fields.
CUSTOM_KINDS = [
    ("keda.sh", "v1alpha1", "ScaledObject"),
    ("keda.sh", "v1alpha1", "TriggerAuthentication"),
    ("monitoring.coreos.com", "v1", "ServiceMonitor"),
    ("monitoring.coreos.com", "v1", "PrometheusRule"),
    ("kafka.strimzi.io", "v1", "KafkaTopic"),
]


class Kubernetes:
    def __init__(self, port, folder):
        self.url = f"https://127.0.0.1:{port}"
        self._folder = folder

    def call(self, path, body=None):
        data = body and json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        context = ssl.create_default_context(cafile=self._folder / "ca.pem")
        try:
            with urllib.request.urlopen(
                urllib.request.Request(self.url + path, data, headers), context=context
            ) as r:
                return json.load(r)
        except urllib.error.HTTPError as error:
            raise OSError(error.read().decode()) from None

    def has(self, path):
        try:
            return self.call(path)
        except OSError:
            return None

    def helm(self, *arguments):
        access = [
            f"--kube-apiserver={self.url}",
            f"--kube-token={TOKEN}",
            f"--kube-ca-file={self._folder}/ca.pem",
        ]
        return run("helm", *arguments, *access, env={"HOME": str(self._folder)})

    def deployments(self, namespace):
        items = self.call(f"/apis/apps/v1/namespaces/{namespace}/deployments")["items"]
        return {item["metadata"]["labels"]["app.kubernetes.io/component"]: item for item in items}


def definition(group, version, kind):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


@pytest.fixture
async def kubernetes(tmp_path):
    port, client, peer = free_ports(3)
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "server.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "server.key")
    (tmp_path / "tokens.csv").write_text(f"{TOKEN},admin,1,system:masters\n")
    etcd = [
        f"--listen-client-urls=http://127.0.0.1:{client}",
        f"--advertise-client-urls=http://127.0.0.1:{client}",
        f"--listen-peer-urls=http://127.0.0.1:{peer}",
    ]
    apiserver = [
        f"--etcd-servers=http://127.0.0.1:{client}",
        f"--secure-port={port}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--tls-cert-file=server.pem",
        "--tls-private-key-file=server.key",
        "--token-auth-file=tokens.csv",
        "--service-account-issuer=test",
        "--service-account-key-file=server.key",
        "--service-account-signing-key-file=server.key",
        "--disable-admission-plugins=ServiceAccount,RuntimeClass",
    ]
    with ExitStack() as stack:
        for name, flags in (("etcd", etcd), ("kube-apiserver", apiserver)):
            stack.enter_context(running([tool(name), *flags], tmp_path / f"{name}.log", cwd=tmp_path))
        api = Kubernetes(port, tmp_path)
        await until(lambda: api.has("/api/v1/namespaces/default"), "the API server")
        for kind in CUSTOM_KINDS:
            api.call("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition(*kind))
        await until(lambda: api.has("/apis/kafka.strimzi.io/v1/kafkatopics"), "the custom kinds")
        yield api


@pytest.mark.parametrize("file", [CHART / "values.yaml", *VALUE_SETS], ids=lambda file: file.name)
async def test_install_upgrade_and_uninstall_in_a_restricted_namespace(kubernetes, file):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    kubernetes.call("/api/v1/namespaces", {"metadata": {"name": "llm", "labels": labels}})
    release = ["scorer", CHART, "--namespace=llm", "--values", file]
    assert "STATUS: deployed" in kubernetes.helm("install", *release)

    before = kubernetes.deployments("llm")
    assert {"sampler", "nli", "combiner"} <= set(before)
    for stage, deployment in before.items():
        pod = {"metadata": {"name": stage}, "spec": deepcopy(deployment["spec"]["template"]["spec"])}
        kubernetes.call("/api/v1/namespaces/llm/pods", pod)
    pod["spec"]["containers"][0]["securityContext"]["allowPrivilegeEscalation"] = True
    with pytest.raises(OSError, match="violates PodSecurity"):
        kubernetes.call("/api/v1/namespaces/llm/pods", {**pod, "metadata": {"name": "unconfined"}})

    kubernetes.helm("upgrade", *release, "--set=stages.combiner.settings.samples=3")
    after = kubernetes.deployments("llm")
    assert [stage for stage in after if after[stage]["spec"] != before[stage]["spec"]] == ["combiner"]

    topics = kubernetes.call("/apis/kafka.strimzi.io/v1/kafkatopics")["items"]
    kubernetes.helm("uninstall", "scorer", "--namespace=llm")
    assert not kubernetes.deployments("llm")
    assert kubernetes.call("/apis/kafka.strimzi.io/v1/kafkatopics")["items"] == topics
