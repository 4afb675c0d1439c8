"""The report, in real Chromium."""

import asyncio
import json
import re
import shutil
from itertools import product
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from scipy.stats import binomtest

from bsdetector_schemas import FeedbackEvent
from tests.support.rows import read_lines, result, write_rows

MARKUP = (
    "</td></script><script>document.title='run'</script><img src=x onerror=\"document.title='run'\">&amp;"
)


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert found, "these tests need Chromium on PATH: apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=["--disable-background-networking"])


@pytest.fixture
def cli(cli):
    """Playwright's loop counts as running in this thread, and the command needs one of its own."""

    def run(*arguments, **options):
        playwrights = asyncio._get_running_loop()
        asyncio._set_running_loop(None)
        try:
            return cli(*arguments, **options)
        finally:
            asyncio._set_running_loop(playwrights)

    return run


@pytest.fixture
def show(cli, browser):
    """Opens the report on some results, and checks at the end that it loaded nothing and logged nothing."""
    page = browser.new_page(offline=True)
    trouble = []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("request", lambda request: request.url.endswith("report.html") or trouble.append(request.url))

    def open_report(rows, *flags):
        cli("report", write_rows("results.jsonl", rows), *flags)
        page.goto(Path("report.html").resolve().as_uri())
        return page

    yield open_report
    page.close()
    assert trouble == []


def sample(answer, match=False):
    return {"answer": answer, "match": match, "similarity": float(match)}


ROWS = [
    result("r10", 0.9, prompt="Capital of Norway?", response="Oslo", gold="Oslo"),
    result("r2", 0.1, prompt="Capital of Peru?", response="Cusco", gold="Lima", samples=[sample("Lima")]),
    result("r3", 0.6, prompt="Capital of Mali?", response="Gao", correct=False),
    result("r4", 0.4, prompt="Capital of Fiji?", response="Suva", correct=True),
    result("r5", None, reason="refusal"),
]


def ids(page):
    return page.locator("td.id:visible").all_inner_texts()


def test_labelled_results_get_figures_and_four_plots(show):
    page = show(ROWS)
    assert [plot.bounding_box()["height"] > 100 for plot in page.locator("svg").all()] == [True] * 4
    assert "AUROC\n0.750" in page.locator("#headlines").inner_text()
    assert page.locator("#unscored").inner_text() == "Not scored: 1 refusal."
    assert page.locator("#distribution rect.wrong title").all_text_contents() == [
        "0.1 to 0.15: 1 wrong",
        "0.6 to 0.65: 1 wrong",
    ]


def test_the_table_sorts_searches_and_opens(show):
    page = show(ROWS)
    assert ids(page) == ["r2", "r4", "r3", "r10"]
    page.get_by_role("button", name="Confidence").click()
    assert ids(page) == ["r10", "r3", "r4", "r2"]
    page.get_by_role("button", name=re.compile("^Id")).click()
    assert ids(page) == ["r2", "r3", "r4", "r10"]

    page.get_by_role("searchbox").fill("LIMA capital")
    assert (ids(page), page.locator("#count").inner_text()) == (["r2"], "1 shown")
    assert not page.locator("li").is_visible()
    page.locator("summary:visible").click()
    assert page.locator("li").inner_text() == "contradicts Lima"


def test_users_text_stays_text_and_fits_a_phone(show):
    fields = dict.fromkeys(("prompt", "response", "model", "explanation", "disputed_sentence"), MARKUP)
    fields |= {"labels": {MARKUP: MARKUP}, "flags": [MARKUP], "samples": [sample(MARKUP), sample("x" * 9000)]}
    fields |= {"reflections": [{"value": 0, "text": MARKUP}], "versions": {"nli": MARKUP}}
    fields |= {"best_answer": {"answer": MARKUP, "confidence": 1, "changed": True}}
    page = show([result(MARKUP, 0.0, **fields), result(1, None, reason=MARKUP), *ROWS], "--title", MARKUP)
    page.locator("summary").first.click()
    assert page.title() == page.locator(".response").first.inner_text() == MARKUP
    assert page.locator("body").inner_text().count(MARKUP) == 17
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    for width in (360, 800, 1400):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_events_with_no_text_and_no_labels(show):
    page = show([result(n, n / 10, samples=[sample(None)]) for n in range(10)], "--rows", 3)
    assert (page.locator("svg").count(), ids(page)) == (1, ["0", "1", "2"])
    assert page.locator("#worst h2").inner_text() == "The 3 least confident responses"
    assert page.locator(".prompt").first.inner_text() == "(text left out)"


@pytest.mark.parametrize(("rows", "plots"), [([result(1, None)], 0), ([result(1, 1, correct=True)], 3)])
def test_too_little_for_some_plots(show, rows, plots):
    page = show(rows)
    assert page.locator("svg").count() == plots
    assert "nan" not in page.locator("main").inner_html().lower()


def cells(page, table):
    return [
        [" ".join(cell.split()) for cell in row.split("\t")]
        for row in page.locator(f"{table} tr").all_inner_texts()[1:]
    ]


def fortnight():
    """Search alerts on one response in ten. So does billing, until a new prompt triples that on the 8th."""
    for day, number, app in product(range(1, 15), range(30), ("billing", "search")):
        prompt = "v2" if day >= 8 else "v1"
        low = number < (9 if (app, prompt) == ("billing", "v2") else 3)
        fields = {"model": "m", "labels": {"app": app, "prompt": prompt}, "usage": {"cost": 0.001}}
        yield result(
            f"{app}-{day}-{number}", 0.2 if low else 0.9, timestamp=f"2026-03-{day:02}T12:00Z", **fields
        )


@pytest.mark.parametrize("compare", [[], ["--compare", "2026-03-08"], ["--compare", "labels.prompt"]])
def test_it_says_which_application_got_worse(show, compare):
    page = show(fortnight(), "--rows", 4, "--sample", 0, *compare)
    billing, search = cells(page, "#changes")
    # The interval is Newcombe's, for 63 of 210 against 21 of 210.
    assert billing[:4] == ["billing", "m", "210 → 210", "10.0% → 30.0% worse +20.0 points (+12.5 to +27.3)"]
    assert search[3].startswith("10.0% → 10.0% +0.0 points")
    wilson = binomtest(84, 420).proportion_ci(method="wilson")
    alerted = f"20.0% {wilson.low:.1%} to {wilson.high:.1%}"
    assert cells(page, "#groups")[0] == ["billing", "m", "420", "0.0%", alerted, "0.76", "0.42"]
    tips = page.locator(".course").first.locator("circle title").all_text_contents()
    assert tips[6:8] == ["2026-03-07 00:00 UTC: 3 of 30", "2026-03-08 00:00 UTC: 9 of 30"]
    assert sorted(id.split("-")[0] for id in ids(page)) == ["billing", "billing", "search", "search"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--compare", "labels.prompt=v1,v3"], "no result for “prompt=v3”"),
        (["--compare", "labels.none"], "two values of the label none"),
        (["--compare", "last week"], "--compare, unless it is labels.NAME, must be an age"),
        (["--since", "2026-04-01"], "none of the 840 results fits --since 2026-04-01"),
        (["--since", "1d", "--until", "2d"], "--since must be earlier"),
    ],
)
def test_a_choice_that_selects_nothing_is_named(cli, flags, message):
    assert message in cli("report", write_rows("r.jsonl", fortnight()), *flags, status=1).err


def test_claims_stand_beside_their_evidence_and_failures_are_counted(show):
    def claim(start, end, confidence, evidence=None):
        return {"kind": "claim", "start": start, "end": end, "confidence": confidence, "evidence": evidence}

    def field(path, confidence):
        return {"kind": "field", "path": path, "confidence": confidence}

    text = f"🙂 Hi! It lasts 2 years. {MARKUP} Bye."
    claims = [claim(6, 23, 0.9, "It has a 2-year warranty."), claim(24, 24 + len(MARKUP), 0.1, MARKUP)]
    claims[1]["marks"] = [{"start": 25, "end": 31}]
    rows = [result(f"c{n}", 0.1, response=text, parts=claims) for n in (0, 1, 1)]
    rows += [result(f"f{n}", 0.3, parts=[field(f"/{n}/city", n / 3), field("/0/name", 1)]) for n in range(3)]
    page = show(rows)
    assert cells(page, "#claims") == [["–", MARKUP, "2", "c0"]]
    assert cells(page, "#fields") == [["–", "/*/city", "2 of 3", "f0"]]
    assert page.locator("td.response mark").first.inner_text() == MARKUP
    assert page.locator("td.response .doubted").first.inner_text() == MARKUP[1:7]
    page.locator("#responses summary").first.click()
    left, right = (
        ["🙂 Hi! It lasts 2 years.", MARKUP, "Bye."],
        ["0.90 It has a 2-year warranty.", f"0.10 {MARKUP}", ""],
    )
    shown = page.locator(".claims").first.locator("p").all_inner_texts()
    assert (shown[::2], shown[1::2]) == (left, right)
    assert page.locator("li:has(code)").all_text_contents()[:2] == ["0.00 /0/city", "1.00 /0/name"]


def test_a_reviewers_marks_are_saved_as_feedback(show, cli):
    odd = 'a"<\r\u202e\x00é'
    rows = [result(odd, 0.0), *(result(n, n / 10) for n in range(1, 10))]
    page = show(rows, "--sample", 2, "--rows", 1)
    page.locator("#worst").get_by_role("button", name="Right").click()
    page.locator("#worst").get_by_role("button", name="Wrong").click()
    for _ in range(3):
        page.locator("article").last.get_by_role("button", name="Right").click()
    drawn = json.loads(page.locator("article .marks").last.get_attribute("data-id"))
    with page.expect_download() as download:
        page.get_by_role("button", name="Save feedback").click()
    download.value.save_as("feedback.jsonl")
    saved = [FeedbackEvent(**line) for line in read_lines("feedback.jsonl")]
    assert [(each.id, each.correct, each.sampled) for each in saved] == [
        (odd, False, False),
        (drawn, True, True),
    ]
    assert "2 of them labelled" in cli("report", "results.jsonl", "--labels", "feedback.jsonl").err


def test_long_texts_are_shortened_to_keep_the_page_small(cli, monkeypatch):
    monkeypatch.setattr("bsdetector.evaluation.report.page._MOST_BYTES", 100_000)
    rows = [result(n, 0.1, prompt="<" * 5000, response="é" * 5000) for n in range(10)]
    cli("report", write_rows("r.jsonl", rows))
    assert 50_000 < Path("report.html").stat().st_size < 100_000


def test_it_replaces_only_a_report(cli):
    write_rows("results.jsonl", ROWS)
    cli("report", "results.jsonl", "-o", "page.html")
    cli("report", "results.jsonl", "-o", "page.html")
    Path("page.html").write_text("<p>My home page")
    assert "other than a report" in cli("report", "results.jsonl", "-o", "page.html", status=1).err
