"""Personal details and secrets in what goes out."""

import json
import random

import pytest
from stdnum import luhn

from bsdetector.outputs.metrics import Metrics
from bsdetector.pipeline.notifier import Notifier
from bsdetector.scoring.redaction import masked
from bsdetector.settings import Settings
from tests.support.scoring import FixedNli, score_response
from tests.support.webhook import Webhook

CARD = "4111 1111 1111 1111"
PRIVATE = [
    *(CARD, "378282246310005", "5500-0000-0000-0004", "jane.doe+shop@example.co.uk"),
    *("+44 20 7946 0958", "(415) 555-0132", "555-123-4567", "020 7946 0958", "06 12 34 56 78"),
    *("sk-proj-" + "a1B2" * 8, "ghp_" + "x" * 36, "AKIA" + "Q" * 16, "eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln"),
    "-----BEGIN PRIVATE KEY-----\nbm90IGEga2V5\n-----END PRIVATE KEY-----",
]
FIELDS = {
    "prompt": f"Charge {CARD}.",
    "response": f"I charged {CARD}. It was 90 euros.",
    "context": [f"The card {CARD} was charged 30 euros."],
    "samples": [f"Final answer: {CARD} was not charged."],
    "reflections": [f"{CARD} was not charged. Verdict: B"],
    "labels": {"app": "shop", "user": "jane@example.com"},
}


@pytest.mark.parametrize("text", PRIVATE)
def test_it_is_masked_in_place(text):
    assert masked(f"Use {text}, please.") == f"Use {'*' * len(text)}, please."


@pytest.mark.parametrize(
    "text", ["password: hunter22", '{"api_key": "hunter22"}', "https://me:hunter22@db/x"]
)
def test_a_named_secret_loses_its_value(text):
    assert "hunter" not in masked(text) and len(masked(text)) == len(text)


def test_figures_and_dates_stay():
    text = "Order 48213 of 2026-03-02 12:30:45 cost $1,234,567.89, 3.14159265358979 times that of 1990-2020."
    assert masked(text) == text


def test_any_card_is_masked_whatever_digits_stand_around_it():
    draw = random.Random(0)
    for _ in range(100):
        digits = draw.choice("3456") + "".join(draw.choices("0123456789", k=14))
        digits += luhn.calc_check_digit(digits)
        card = draw.choice([" ", "-", ""]).join(digits[at : at + 4] for at in range(0, 16, 4))
        before = draw.choice(["", "No. 12 ", "卡号"])
        found = masked(f"{before}{card} {draw.randrange(1, 13):02}/29")
        assert found[len(before) :].startswith("*" * len(card))


@pytest.mark.parametrize("form", ["json", "slack"])
@pytest.mark.parametrize(("redact", "in_events", "in_posts"), [(None, 1, 0), (True, 0, 0), (False, 1, 1)])
async def test_where_text_is_masked(form, redact, in_events, in_posts):
    result, alert = await score_response(FIELDS, FixedNli(), redact=redact, samples=1, reflections=1)
    async with Webhook() as hook:
        settings = Settings(webhooks={"labels.app=shop": hook.url}, webhook_format=form, redact=redact)
        async with Notifier(settings, Metrics()) as notify:
            await notify(alert)
    for private in ("4111", "jane@"):
        assert [private in each.model_dump_json() for each in (result, alert)] == [in_events] * 2
        assert (private in json.dumps(hook.accepted[0].json).replace("@\\u200b", "@")) == in_posts
    assert result.response[result.parts[-1].start : result.parts[-1].end] == "It was 90 euros."


async def test_an_unscored_result_is_masked_too():
    [result] = await score_response(FIELDS | {"refused": True}, FixedNli(), redact=True)
    assert (result.reason, result.prompt) == ("refusal", f"Charge {'*' * len(CARD)}.")
