"""Posts alerts to one webhook, one by one when they are few and as digests when they are many."""

import asyncio
import hashlib
import json
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

from cachetools import TTLCache

from bsdetector.backoff import backoff
from bsdetector.outputs.metrics import Metrics
from bsdetector.outputs.webhook import plain, slack
from bsdetector.outputs.webhook.client import PostFailed, WebhookClient
from bsdetector.outputs.webhook.digest import least_confident
from bsdetector.outputs.webhook.pacing import TokenBucket
from bsdetector.settings.notifier import NotifierSettings, Webhook
from bsdetector_schemas import AlertEvent

log = logging.getLogger(__name__)

_SLACK_HOSTS = ("hooks.slack.com", "hooks.slack-gov.com")
_REMEMBERED_ALERTS = 100_000
_LONGEST_RETRY = 30

Mask = Callable[[AlertEvent], Awaitable[AlertEvent]]
"""Gives an alert as a post may show it."""


@dataclass
class _Pending:
    """An alert that the webhook has not yet accepted."""

    key: bytes
    alert: AlertEvent
    callers: int = 0
    posted: asyncio.Event = field(default_factory=asyncio.Event)


class Sender:
    """The posts to one webhook, with their own rate limit and retries. Use it with `async with`."""

    def __init__(
        self, webhook: Webhook, settings: NotifierSettings, metrics: Metrics, mask: Mask | None
    ) -> None:
        self._mask = mask
        at_slack = urlsplit(webhook.url.get_secret_value()).hostname in _SLACK_HOSTS
        form = webhook.format or settings.webhook_format
        for_slack = at_slack if form == "auto" else form == "slack"
        self._message, self._brief = (
            (slack.message, slack.brief) if for_slack else (plain.message, plain.brief)
        )
        self._webhook = webhook
        self._settings = settings
        self._bucket = TokenBucket(settings.webhook_burst, settings.webhook_interval)
        self._posted: TTLCache[bytes, None] = TTLCache(_REMEMBERED_ALERTS, settings.webhook_repeat_seconds)
        self._pending: dict[bytes, _Pending] = {}
        self._arrived = asyncio.Event()
        self._problem: str | None = None
        self._posts = {name: metrics.webhook_posts.labels(name) for name in ("ok", "failed")}
        self._alerts = {
            name: metrics.webhook_alerts.labels(name) for name in ("single", "digest", "brief", "repeat")
        }

    async def __aenter__(self) -> Self:
        self._client = WebhookClient(self._webhook, self._settings)
        self._task = asyncio.create_task(self._send_for_ever())
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
        await self._client.close()
        if not self._task.cancelled():
            self._task.result()  # It crashed, and liveness has brought us here.

    async def send(self, event: AlertEvent) -> None:
        """Return once the webhook has accepted a post that counts the alert, however long that takes."""
        key = _key(event)
        if key in self._posted or key in self._pending:
            self._alerts["repeat"].inc()
        if key in self._posted:
            return
        pending = self._pending.setdefault(key, _Pending(key, event))
        pending.callers += 1
        self._arrived.set()
        try:
            await pending.posted.wait()
        finally:
            pending.callers -= 1
            if not pending.callers and self._pending.get(key) is pending:
                del self._pending[key]

    def problem(self) -> str | None:
        """Why the last post failed, while alerts wait for it."""
        return self._problem if self._pending else None

    def waiting(self) -> bool:
        """Whether alerts wait for the webhook or for the next digest, which a restart would not help."""
        return bool(self._pending) and not self._task.done()

    async def _send_for_ever(self) -> None:
        while True:
            await self._arrived.wait()
            await self._bucket.wait()
            batch = list(self._pending.values())
            if not batch:
                self._arrived.clear()
                continue
            await self._deliver(batch[:1] if len(batch) <= self._bucket.posts else batch)

    async def _deliver(self, batch: list[_Pending]) -> None:
        """Every try has the same body and id, so the receiver can drop one whose answer we missed."""
        failures = 0
        while any(pending.callers for pending in batch):
            try:
                delivery = await self._post_in_any_form(batch)
            except PostFailed as failure:
                self._problem = str(failure)
                log.warning("%s; the alerts wait", failure, extra={"stage": "notifier"})
                failures += 1
                await asyncio.sleep(max(failure.retry_after, backoff(failures, _LONGEST_RETRY)))
            else:
                self._finish(batch, delivery)
                return

    async def _post_in_any_form(self, batch: list[_Pending]) -> str:
        """One alert that the webhook will not take must not hold up all later ones."""
        alerts = [pending.alert for pending in batch]
        post_id = "msg_" + hashlib.sha256(b"".join(pending.key for pending in batch)).hexdigest()[:32]
        if self._mask:  # A post shows the text of the least confident alone.
            masked = {id(alert): await self._mask(alert) for alert in least_confident(alerts)}
            alerts = [masked.get(id(alert), alert) for alert in alerts]
        try:
            await self._post(post_id, self._message(alerts))
        except PostFailed as failure:
            if not failure.body_refused:
                raise
            await self._post(f"{post_id}_brief", self._brief(alerts))
            log.warning("%s, but took a post with no details", failure, extra={"stage": "notifier"})
            return "brief"
        return "single" if len(alerts) == 1 else "digest"

    async def _post(self, post_id: str, message: dict[str, object]) -> None:
        try:
            await self._client.post(post_id, message)
        except PostFailed:
            self._posts["failed"].inc()
            raise
        self._posts["ok"].inc()

    def _finish(self, batch: list[_Pending], delivery: str) -> None:
        self._problem = None
        self._bucket.spend()
        self._alerts[delivery].inc(len(batch))
        for pending in batch:
            self._posted[pending.key] = None
            # After a rebalance the same alert may be waiting anew.
            self._pending.pop(pending.key, pending).posted.set()


def _key(alert: AlertEvent) -> bytes:
    """Identify an alert by what stays the same in a repeat. Scores may differ, and ids need not be unique."""
    identity = json.dumps([alert.id, alert.model, alert.labels, alert.prompt, alert.response], sort_keys=True)
    return hashlib.sha256(identity.encode()).digest()[:16]
