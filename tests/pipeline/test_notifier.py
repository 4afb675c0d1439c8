import asyncio
import base64
import hmac
import time

import pytest
from aiohttp import web

from bsdetector.errors import BsdetectorError
from bsdetector.outputs.metrics import Metrics
from bsdetector.pipeline.notifier import Notifier
from bsdetector.settings import Settings, load_settings
from bsdetector_schemas import AlertEvent
from tests.support.waiting import until
from tests.support.webhook import Webhook, alert


@pytest.fixture
async def webhook():
    async with Webhook() as webhook:
        yield webhook


def notifier(webhook, metrics=None, **settings):
    options = {f"webhook_{name}": value for name, value in settings.items()}
    return Notifier(Settings(webhook_url=webhook.url, **options), metrics or Metrics())


def answering(status, **headers):
    async def answer(post):
        return web.Response(status=status, headers=headers)

    return answer


async def hang(post):
    await asyncio.sleep(5)
    return web.Response(status=500)


def verified(post, key):
    """The post's JSON. The signature is checked here without the library that made it."""
    signed = "{webhook-id}.{webhook-timestamp}.".format_map(post.headers).encode() + post.body
    signature = base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
    assert post.headers["webhook-signature"] == f"v1,{signature}"
    assert abs(int(post.headers["webhook-timestamp"]) - time.time()) < 300
    return post.json


def counted(metrics, delivery):
    return metrics.registry.get_sample_value("bsdetector_webhook_alerts_total", {"delivery": delivery})


@pytest.mark.parametrize(
    ("secret", "key"), [("whsec_c2VjcmV0IQ", b"secret!"), ("pass word\n", b"pass word"), ("c2Vj", b"c2Vj")]
)
async def test_a_post_is_signed_as_the_docs_say(webhook, secret, key):
    async with notifier(webhook, secret=secret) as notify:
        assert await notify(alert(response="Jäne 🙂")) == []
    (post,) = webhook.accepted
    body = verified(post, key)
    assert (body["type"], body["count"], body["ids"]) == ("alert", 1, ["r-1"])
    assert AlertEvent.model_validate(body["alert"]) == alert(response="Jäne 🙂")


async def test_a_few_alerts_get_a_post_each(webhook):
    async with notifier(webhook, format="slack") as notify:
        await asyncio.gather(*(notify(alert(str(n))) for n in range(5)))
    assert [post.json["text"] for post in webhook.accepted] == ["Doubtful response: confidence 0.20"] * 5


@pytest.mark.parametrize("speed", [30, pytest.param(1, marks=pytest.mark.long)])
async def test_a_thousand_alerts_in_a_minute_are_a_few_posts_that_count_them_all(webhook, speed):
    metrics, calls, interval = Metrics(), [], 10 / speed
    async with notifier(webhook, metrics, interval=interval) as notify:
        start = time.monotonic()
        for n in range(1000):
            await asyncio.sleep(start + n * 0.06 / speed - time.monotonic())
            calls.append(asyncio.create_task(notify(alert(str(n), model=f"m{n % 13}", confidence=n / 2000))))
        await asyncio.gather(*calls)
        elapsed = time.monotonic() - start

    posts = [post.json for post in webhook.accepted]
    assert len(webhook.tried) <= 5 + elapsed / interval
    assert [int(id) for post in posts for id in post["ids"]] == list(range(1000))
    assert sum(post["count"] for post in posts) == 1000
    assert counted(metrics, "single") + counted(metrics, "digest") == 1000
    digest = max(posts, key=lambda post: post["count"])
    assert sum(digest["models"].values()) == digest["count"]
    assert [example["id"] for example in digest["least_confident"]] == digest["ids"][:3]


async def test_repeats_are_dropped_but_another_response_with_the_same_id_is_not(webhook):
    metrics = Metrics()
    async with notifier(webhook, metrics) as notify:
        await asyncio.gather(notify(alert()), notify(alert()))
        await notify(alert(confidence=0.3))
        await notify(alert(response="Dickens."))
    assert [post.json["alert"]["response"] for post in webhook.tried] == ["Jane Austen.", "Dickens."]
    assert counted(metrics, "repeat") == 2


async def test_a_repeat_is_posted_once_it_is_forgotten(webhook):
    async with notifier(webhook, repeat_seconds=0) as notify:
        await notify(alert())
        await notify(alert())
    assert len(webhook.accepted) == 2


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (answering(500), "HTTP 500"),
        (answering(403), "HTTP 403"),
        (answering(302, Location="/elsewhere"), "HTTP 302"),
        (answering(429, **{"Retry-After": "soon"}), "HTTP 429"),
        (hang, "did not answer"),
    ],
)
async def test_no_call_ends_until_the_webhook_is_back(webhook, answer, problem, caplog):
    webhook.answer = answer
    async with notifier(webhook, timeout=0.5) as notify:
        first = asyncio.create_task(notify(alert()))
        await until(notify.problem)
        later = [asyncio.create_task(notify(alert(id))) for id in ("r-1", "r-2")]
        await asyncio.sleep(0.05)
        assert problem in notify.problem()
        assert notify.waiting()
        assert not any(call.done() for call in (first, *later))

        webhook.answer = webhook.accept
        await asyncio.gather(first, *later)
        assert (notify.problem(), notify.waiting()) == (None, False)

    assert [post.json["ids"] for post in webhook.accepted] == [["r-1"], ["r-2"]]
    assert webhook.accepted[0].headers["webhook-id"] == webhook.tried[0].headers["webhook-id"]
    assert problem in caplog.text
    assert "s3cret" not in caplog.text


async def test_an_unreachable_webhook_is_a_problem_that_hides_the_url():
    async with Webhook() as closed:
        pass
    async with notifier(closed) as notify:
        call = asyncio.create_task(notify(alert()))
        await until(notify.problem)
        assert notify.problem() == "the webhook cannot be reached (ClientConnectorError)"
        call.cancel()


async def test_retry_after_is_honoured(webhook):
    webhook.answer = answering(429, **{"Retry-After": "1"})
    async with notifier(webhook) as notify:
        call = asyncio.create_task(notify(alert()))
        await until(notify.problem)
        webhook.answer = webhook.accept
        await call
    assert webhook.tried[1].at - webhook.tried[0].at >= 1


async def test_an_alert_that_is_refused_is_counted_in_brief_and_holds_up_no_other(webhook):
    async def limit_size(post):
        return web.Response(status=413 if len(post.body) > 5000 else 200)

    webhook.answer = limit_size
    async with notifier(webhook) as notify:
        await asyncio.gather(notify(alert("big", response="x" * 9000)), notify(alert("small")))
    assert [(p.json["type"], p.json["ids"]) for p in webhook.accepted] == [
        ("brief", ["big"]),
        ("alert", ["small"]),
    ]


async def test_a_cancelled_alert_is_left_to_the_replica_that_gets_it_next(webhook):
    webhook.answer = answering(500)
    async with notifier(webhook) as notify:
        given_up, kept, twin = (asyncio.create_task(notify(alert(id))) for id in ("gone", "kept", "kept"))
        await until(notify.problem)
        given_up.cancel()
        twin.cancel()
        await asyncio.wait([given_up, twin])
        webhook.answer = webhook.accept
        await kept
    assert [post.json["ids"] for post in webhook.accepted] == [["kept"]]


async def test_alerts_go_to_the_webhook_of_their_selector_and_a_dead_one_holds_up_no_other(webhook):
    async with Webhook() as billing, Webhook() as search:
        billing.answer, metrics = answering(503), Metrics()
        routes = {
            "labels.app=billing": billing.url,
            "labels.app=sea*": {"url": search.url, "format": "slack", "secret": "its own"},
            "model=test-*": None,
        }
        async with Notifier(Settings(webhook_url=webhook.url, webhooks=routes), metrics) as notify:
            held = asyncio.create_task(notify(alert("b", labels={"app": "billing"})))
            for each in (alert("s", labels={"app": "search"}), alert("t", model="test-1"), alert("rest")):
                await notify(each)
            assert await until(notify.problem) == "for labels.app=billing, the webhook answered HTTP 503"
            billing.answer = billing.accept
            await held
    assert [[post.json["ids"] for post in each.accepted] for each in (billing, webhook)] == [
        [["b"]],
        [["rest"]],
    ]
    (post,) = search.accepted
    assert "blocks" in verified(post, b"its own")
    assert counted(metrics, "unrouted") == 1


@pytest.mark.parametrize(
    "setting",
    [
        {"webhook_url": "hooks.example/s3cret"},
        {"webhook_secret": "whsec_s3cret!"},
        {"webhook_secret": " "},
        {"webhooks": {"model=m": "hooks.example/s3cret"}},
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(setting):
    with pytest.raises(BsdetectorError, match=f"BSDETECTOR_{next(iter(setting)).upper()}") as error:
        load_settings(**setting)
    assert "s3cret" not in str(error.value)


async def test_on_kafka_a_dead_webhook_and_a_kill_lose_no_alert(cluster, webhook):
    webhook.answer = answering(503)
    options = {
        "webhook_url": webhook.url,
        "stall_seconds": 2,
        "kafka_session_timeout": 3,
        "webhook_interval": 1,
    }
    await cluster.send(*(alert(str(n)).model_dump(mode="json") for n in range(1000)), kind="alerts")
    first = cluster.start("notifier", **options)
    await until(lambda: "HTTP 503" in first.get("/readyz")[1], "the outage to show in readiness")
    await asyncio.sleep(3)
    assert first.get("/healthz")[0] == 200
    assert await cluster.committed("notifier") == 0
    first.kill()

    webhook.answer = webhook.accept
    cluster.start("notifier", **options)

    async def all_committed():
        return await cluster.committed("notifier") == 1000

    await until(all_committed, "the alerts' offsets")
    assert sorted(int(id) for post in webhook.accepted for id in post.json["ids"]) == list(range(1000))
    assert len(webhook.accepted) <= 6
    assert "s3cret" not in first.log
