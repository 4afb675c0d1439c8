import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from bsdetector.outputs.webhook import plain, slack
from bsdetector.pipeline.privacy import without_text
from bsdetector_schemas import BestAnswer, Comparison, ScoredPart
from tests.support.webhook import alert

TRICKS = [
    "<!channel>",
    "<@U1>",
    "@here",
    "_@everyone_",
    "<http://a|b>",
    "```",
    "&" * 4000,
    "\n",
    "\u202e",
    " ",
]
hostile = st.lists(st.sampled_from(TRICKS) | st.text(max_size=8), max_size=5).map("".join)


def texts(node):
    """Every text object in a message."""
    if isinstance(node, list):
        return [found for item in node for found in texts(item)]
    if isinstance(node, dict):
        return [node] if isinstance(node.get("text"), str) else texts(list(node.values()))
    return []


def test_an_alert_shows_what_was_asked_and_why_it_is_doubted():
    sample = Comparison(answer="Bram Stoker", similarity=0.01, match=False)
    message = slack.message([alert(disagreeing_sample=sample, labels={"app": "support"})])
    assert [text["text"] for text in texts(message["blocks"])] == [
        "Doubtful response: confidence 0.20",
        "Confidence 0.20 is under the threshold 0.5.",
        "Prompt: Who wrote Dracula?",
        "Response: Jane Austen.",
        "Asked again, the model said: Bram Stoker",
        "id: r-1",
        "model: gpt-4o-mini",
        "app=support",
    ]


def test_a_digest_gives_the_count_by_model():
    message = slack.message([alert(str(n), model="b" if n else "a") for n in range(40)])
    assert message["text"] == "40 doubtful responses"
    assert texts(message["blocks"])[1]["text"] == "By model: b (39), a (1)"


@settings(derandomize=True, deadline=None, max_examples=150)
@given(hostile, st.sampled_from([1, 30]))
def test_no_text_mentions_anyone_or_passes_a_limit(text, count):
    fields = dict.fromkeys(("model", "prompt", "response", "explanation", "disputed_sentence"), text)
    each = alert(
        text,
        labels={text: text},
        parts=[ScoredPart(kind=text, path=text, confidence=0, evidence=text)],
        disagreeing_sample=Comparison(answer=text, similarity=0, match=False),
        best_answer=BestAnswer(answer=text, confidence=1, changed=True),
        **fields,
    )
    message = slack.message([each] * count)

    assert message["text"] in ("Doubtful response: confidence 0.20", "30 doubtful responses")
    assert len(message["blocks"]) <= 50
    for found in texts(message["blocks"]):
        assert found["type"] == "plain_text"
        assert 1 <= len(found["text"]) <= 3000
        assert not re.search(r"[<>\n\u202e]|&(?!amp;|lt;|gt;)|(^|[\W_])@(here|everyone)", found["text"])


def test_posts_and_digests_quote_the_worst_claim_or_name_the_worst_field_unless_text_is_off():
    parts = [
        ScoredPart(kind="claim", start=0, end=9, confidence=0.9),
        ScoredPart(
            kind="claim",
            start=10,
            end=24,
            confidence=0.1,
            evidence="It takes 90 days.",
            marks=[{"start": 19, "end": 23}],
        ),
    ]
    claims = alert(response="It works. It takes 180d.", parts=parts, disputed_sentence="It takes 180d.")
    fields = alert(parts=[ScoredPart(kind="field", path="/0/arguments/city", confidence=0.25)])

    lines = [text["text"] for text in texts(slack.message([claims, fields])["blocks"])]
    assert {"Worst claim (0.10): It takes 180d.", "Doubted words: 180d", "Evidence: It takes 90 days."} < set(
        lines
    )
    assert "Worst field (0.25): /0/arguments/city" in lines
    assert not any(line.startswith("Most disputed") for line in lines)
    worst = {"kind": "claim", "text": "It takes 180d.", "confidence": 0.1, "evidence": "It takes 90 days."}
    worst |= {"cause": None, "reason": None}
    assert plain.message([claims])["alert"]["worst_part"] == worst | {"marked": ["180d"]}
    assert plain.message([claims, fields])["least_confident"][1]["worst_part"]["text"] == "/0/arguments/city"
    for message in (slack.message, plain.message):
        assert "It takes" not in json.dumps(message([without_text(claims)]))
