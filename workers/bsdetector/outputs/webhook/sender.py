"""Posting alerts to one webhook, one by one when they are few and as digests when they are many."""

import asyncio
import hashlib
import json
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from urllib.parse import urlsplit

import standardwebhooks
from cachetools import TTLCache

from bsdetector.outputs.metrics import Metrics
from bsdetector.outputs.receiver import PostFailed, Receiver
from bsdetector.outputs.webhook import plain, slack
from bsdetector.settings.notifier import NotifierSettings, Webhook, signing_key
from bsdetector_schemas import AlertEvent

log = logging.getLogger(__name__)

_SLACK_HOSTS = ("hooks.slack.com", "hooks.slack-gov.com")
_REMEMBERED_ALERTS = 100_000
# A size limit or a firewall that reads bodies may refuse one post and accept the next.
_ABOUT_THE_BODY = (400, 403, 406, 413, 422)

Mask = Callable[[AlertEvent], Awaitable[AlertEvent]]
"""Gives an alert as a post may show it."""


@dataclass
class _Pending:
    """An alert that the webhook has not yet accepted."""

    key: bytes
    alert: AlertEvent
    callers: int = 0
    posted: asyncio.Event = field(default_factory=asyncio.Event)


class WebhookSender:
    """The posts to one webhook, with their own rate limit and retries."""

    def __init__(
        self, webhook: Webhook, settings: NotifierSettings, metrics: Metrics, mask: Mask | None
    ) -> None:
        self._settings, self._mask = settings, mask
        self._url = webhook.url.get_secret_value()
        form = webhook.format or settings.webhook_format
        self._for_slack = urlsplit(self._url).hostname in _SLACK_HOSTS if form == "auto" else form == "slack"
        secret = webhook.secret or settings.webhook_secret
        self._signer = standardwebhooks.Webhook(signing_key(secret)) if secret else None
        self._posted: TTLCache[bytes, None] = TTLCache(_REMEMBERED_ALERTS, settings.webhook_repeat_seconds)
        self._pending: dict[bytes, _Pending] = {}
        self._arrived = asyncio.Event()
        self._posts = {name: metrics.webhook_posts.labels(name) for name in ("ok", "failed")}
        self._alerts = {
            name: metrics.webhook_alerts.labels(name) for name in ("single", "digest", "brief", "repeat")
        }

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Posts alerts while the block lasts."""
        timeout = self._settings.webhook_timeout
        self._receiver = Receiver("the webhook", self._url, timeout, "BSDETECTOR_WEBHOOK_TIMEOUT", "notifier")
        self._task = asyncio.create_task(self._send_for_ever())
        try:
            yield
        finally:
            self._task.cancel()
            await asyncio.wait([self._task])
            await self._receiver.close()
            if not self._task.cancelled():
                self._task.result()  # It crashed, and liveness has brought us here.

    async def send(self, event: AlertEvent) -> None:
        """Returns once the webhook has accepted a post that counts the alert, however long that takes."""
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
        return self._receiver.problem if self._pending else None

    def waiting(self) -> bool:
        """Whether alerts wait for the webhook or for the next digest, which a restart would not help."""
        return bool(self._pending) and not self._task.done()

    async def _send_for_ever(self) -> None:
        """A token bucket allows a burst of posts, and one more for each interval."""
        burst, interval = self._settings.webhook_burst, self._settings.webhook_interval
        full_at = time.monotonic()
        while await self._arrived.wait():
            await asyncio.sleep(full_at - (burst - 1) * interval - time.monotonic())
            tokens = burst - max(0, full_at - time.monotonic()) / interval
            waiting = list(self._pending.values())
            batch = waiting[:1] if len(waiting) <= tokens else waiting
            if not batch:
                self._arrived.clear()
            elif await self._receiver.keep_trying(partial(self._deliver, batch)):
                full_at = max(full_at, time.monotonic()) + interval

    async def _deliver(self, batch: list[_Pending]) -> bool:
        """Posts the batch, unless all its callers have given up. Raises `PostFailed`."""
        if not any(pending.callers for pending in batch):
            return False
        # Every try has the same body and id, so the receiver can drop one whose answer we missed.
        post_id = "msg_" + hashlib.sha256(b"".join(pending.key for pending in batch)).hexdigest()[:32]
        alerts = [pending.alert for pending in batch]
        if self._mask:  # A post shows the text of the least confident alone.
            masked = {id(alert): await self._mask(alert) for alert in plain.least_confident(alerts)}
            alerts = [masked.get(id(alert), alert) for alert in alerts]
        form = slack if self._for_slack else plain
        try:
            await self._post(post_id, form.message(alerts))
            delivery = "single" if len(alerts) == 1 else "digest"
        except PostFailed as failure:
            if failure.status not in _ABOUT_THE_BODY:
                raise
            # One alert that the webhook will not take must not hold up all later ones.
            await self._post(f"{post_id}_brief", form.brief(alerts))
            log.warning("%s, but took a post with no details", failure, extra={"stage": "notifier"})
            delivery = "brief"
        self._alerts[delivery].inc(len(batch))
        for pending in batch:
            self._posted[pending.key] = None
            # After a rebalance the same alert may be waiting anew.
            self._pending.pop(pending.key, pending).posted.set()
        return True

    async def _post(self, post_id: str, message: dict[str, object]) -> None:
        body, now = json.dumps(message, separators=(",", ":")), datetime.now(UTC)
        headers = {"webhook-id": post_id, "webhook-timestamp": str(int(now.timestamp()))}
        if self._signer:
            headers["webhook-signature"] = self._signer.sign(post_id, now, body)
        with self._posts["failed"].count_exceptions(PostFailed):
            await self._receiver.post(body.encode(), {"Content-Type": "application/json", **headers})
        self._posts["ok"].inc()


def _key(alert: AlertEvent) -> bytes:
    """What stays the same in a repeat of an alert. Scores may differ, and ids need not be unique."""
    identity = json.dumps([alert.id, alert.model, alert.labels, alert.prompt, alert.response], sort_keys=True)
    return hashlib.sha256(identity.encode()).digest()[:16]
