"""The notifier: posts each alert to the webhook that its model or labels choose."""

from contextlib import AsyncExitStack
from functools import partial
from typing import Self

from bsdetector.errors import BsdetectorError
from bsdetector.outputs.metrics import Metrics
from bsdetector.outputs.webhook.sender import WebhookSender
from bsdetector.pipeline.privacy import redacted
from bsdetector.settings import Settings
from bsdetector.settings.notifier import Webhook
from bsdetector.settings.selectors import pick
from bsdetector_schemas import AlertEvent, Event


class Notifier:
    """An async context manager. A call ends only when a webhook has accepted a post that counts its alert.

    So a dead webhook leaves the alerts in Kafka. No call raises: each waits until it is cancelled.
    """

    max_in_flight = 5000
    """Also the most alerts in one digest."""

    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        if not settings.has_webhook:
            raise BsdetectorError("the notifier has nowhere to post: set BSDETECTOR_WEBHOOK_URL")
        self._routes = settings.webhooks
        self._default = Webhook(url=settings.webhook_url) if settings.webhook_url else None
        # Selectors that name the same webhook share its sender, and so its limit on posts.
        webhooks = filter(None, [self._default, *self._routes.values()])
        mask = None if settings.redact is False else partial(redacted, settings=settings)
        self._senders = {webhook: WebhookSender(webhook, settings, metrics, mask) for webhook in webhooks}
        self._unrouted = metrics.webhook_alerts.labels("unrouted")
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        for sender in self._senders.values():
            await self._stack.enter_async_context(sender.running())
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self._stack.aclose()

    async def __call__(self, event: AlertEvent) -> list[Event]:
        if webhook := pick(self._routes, event, self._default):
            await self._senders[webhook].send(event)
        else:
            self._unrouted.inc()
        return []

    def problem(self) -> str | None:
        """Why the last post to a webhook failed, while alerts wait for it."""
        for webhook, sender in self._senders.items():
            if problem := sender.problem():
                selectors = [selector for selector, each in self._routes.items() if each == webhook]
                return f"for {', '.join(selectors)}, {problem}" if selectors else problem
        return None

    def waiting(self) -> bool:
        """Whether alerts wait for a webhook or for the next digest, which a restart would not help."""
        return any(sender.waiting() for sender in self._senders.values())
