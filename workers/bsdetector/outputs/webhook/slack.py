"""Posts for Slack's incoming webhooks. An event's text goes only into `plain_text`, escaped and cut short."""

import html
import re
from collections.abc import Sequence
from typing import Any

from bsdetector.lines import flattened
from bsdetector.outputs.webhook.plain import count_by_model, least_confident
from bsdetector.scoring.parts import worst_part
from bsdetector_schemas import AlertEvent

Block = dict[str, Any]

# Escaping makes a character at most five, and Slack refuses a section of more than 3,000.
_CHARACTERS = 580
_MENTION = re.compile(r"(?<![^\W_])@(?=\w)")


def message(alerts: Sequence[AlertEvent]) -> dict[str, Any]:
    """One alert in full, or a digest of several."""
    if len(alerts) == 1:
        return _post(f"Doubtful response: confidence {alerts[0].confidence:.2f}", _details(alerts[0]))
    models = ", ".join(f"{model[:40]} ({count})" for model, count in count_by_model(alerts).items())
    blocks = [_section(f"By model: {models}"), _section("The least confident:")]
    for alert in least_confident(alerts):
        blocks += [{"type": "divider"}, *_details(alert)]
    return _post(f"{len(alerts)} doubtful responses", blocks)


def brief(alerts: Sequence[AlertEvent]) -> dict[str, Any]:
    """For a webhook that refused the message: only the count."""
    count = "1 doubtful response" if len(alerts) == 1 else f"{len(alerts)} doubtful responses"
    return {"text": f"{count}. The webhook refused the details; they are on the alerts topic."}


def _post(title: str, blocks: list[Block]) -> dict[str, Any]:
    header = {"type": "header", "text": _plain(title)}
    return {"text": title, "blocks": [header, *blocks], "unfurl_links": False, "unfurl_media": False}


def _details(alert: AlertEvent) -> list[Block]:
    part = worst_part(alert)
    worst = {"Most disputed sentence": alert.disputed_sentence}
    if part and part.text:
        worst = {f"Worst {part.kind} ({part.confidence:.2f})": part.text}
        worst |= {"Cause": part.cause, "Doubted words": " … ".join(part.marked)}
        worst |= {"Evidence": part.evidence, "Reason": part.reason}
    texts = {
        "Prompt": alert.prompt,
        "Response": alert.response,
        **worst,
        "Asked again, the model said": alert.disagreeing_sample and alert.disagreeing_sample.answer,
        "Better answer": alert.best_answer.answer
        if alert.best_answer and alert.best_answer.changed
        else None,
    }
    facts = [f"id: {alert.id}", f"model: {alert.model or 'unknown'}"]
    if alert.labels:
        facts.append(", ".join(f"{name}={value}" for name, value in alert.labels.items()))
    return [
        _section(alert.explanation),
        *(_section(f"{name}: {text}") for name, text in texts.items() if text),
        {"type": "context", "elements": [_plain(fact) for fact in facts]},
    ]


def _section(text: str) -> Block:
    return {"type": "section", "text": _plain(text)}


def _plain(text: str) -> Block:
    line = flattened(text) or "-"  # Slack refuses an empty text.
    if len(line) > _CHARACTERS:
        line = line[:_CHARACTERS] + "…"
    # Slack itself finds no mention in plain text, but other servers that take its format may.
    line = _MENTION.sub("@\u200b", line)
    return {"type": "plain_text", "text": html.escape(line, quote=False), "emoji": False}
