"""The review file, as spreadsheets and people hand it back."""

import csv
import subprocess
import zipfile
from pathlib import Path

import pytest

from tests.support.rows import read_lines, write_rows

AWKWARD = {
    "007": '=HYPERLINK("x","y")',
    "1e5": 'Zoë said "no";\r\nthen left,\tfast',
    "1-2": "-3",
    "12345678901234567890": "@SUM(1) 東京" + " long" * 8000,
}
REWRITTEN_IDS = {"007": "7", "1e5": "1.00E+05", "1-2": "02-Jan", "12345678901234567890": "1.23457E+19"}


@pytest.fixture(scope="module")
def replies(tmp_path_factory):
    """The judge's saved replies. The first test asks for them, and the rest find them here."""
    return tmp_path_factory.mktemp("judge") / "replies.jsonl"


@pytest.fixture
def sheet(cli, endpoint, replies):
    """Ten answers judged correct. The judge doubts the four awkward ones, and those are in the sheet."""

    def reply(call):
        if call.kind == "reflection":
            return "Verdict: B" if "Hard" in call.text else "Verdict: A"
        return "Final answer: correct"

    endpoint.reply = reply
    replies.touch()
    Path("bsdetector-judge.jsonl").symlink_to(replies)
    rows = [{"id": f"easy-{n}", "prompt": "Easy?", "response": "Yes"} for n in range(6)]
    rows += [{"id": id, "prompt": "Hard?", "response": text} for id, text in AWKWARD.items()]
    cli("judge", write_rows("a.jsonl", rows), "--review", "review.csv", "--review-size", 4)
    endpoint.calls.clear()
    return load("review.csv")


def load(name):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(rows, encoding="utf-8", above="", **dialect):
    with open("review.csv", "w", encoding=encoding, errors="replace", newline="") as file:
        file.write(above)
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def filled(sheet):
    grades = {"007": "Incorrect ", "1e5": "FALSE", "1-2": "correct", "12345678901234567890": ""}
    return [row | {"your_grade": grades[row["id"]]} for row in sheet]


def check_merge(cli, name="review.csv", *flags):
    figures = cli("judge", "a.jsonl", "--merge", name, "--json", "-o", "grades.jsonl", *flags).json
    means = [figures[way]["mean"] for way in ("all_grades", "least_confident_dropped", "with_corrections")]
    assert (means, figures["reviewed"], figures["corrected"]) == ([1, 1, 0.8], 3, 2)
    final = {each["id"]: (each["grade"], each["response"]) for each in read_lines("grades.jsonl")}
    assert [final[id] for id in AWKWARD] == list(
        zip(["incorrect", "incorrect", "correct", "correct"], AWKWARD.values(), strict=True)
    )


def test_it_holds_the_least_confident_and_no_formula(sheet):
    assert {row["id"] for row in sheet} == set(AWKWARD)
    cells = [cell for row in sheet for cell in row.values()]
    assert not any(cell.startswith(("=", "+", "-", "@")) or len(cell) > 32_767 for cell in cells)


@pytest.mark.parametrize(
    "saved_as",
    [
        {"encoding": "utf-8-sig"},
        {"encoding": "cp1252", "delimiter": ";"},
        {"encoding": "utf-16", "delimiter": "\t"},
        {"encoding": "mac-roman", "lineterminator": "\r"},
        {"above": "sep=;\r\n", "delimiter": ";"},
        {"above": "Review for March,,,\r\n,,,\r\n", "quoting": csv.QUOTE_ALL},
    ],
    ids=str,
)
def test_it_survives_excel(cli, endpoint, sheet, saved_as):
    rows = [
        {"Notes": "seen"}
        | dict(reversed(row.items()))
        | {"id": REWRITTEN_IDS[row["id"]], "confidence": "0,7"}
        for row in reversed(filled(sheet))
    ]
    save([*rows, dict.fromkeys(rows[0], "")], **saved_as)
    check_merge(cli, "review.csv", "--encoding", saved_as.get("encoding", "utf-8"))
    assert endpoint.calls == []


@pytest.mark.long
@pytest.mark.parametrize("options", ["44,34,76", "59,34,1"], ids=["comma-utf8", "semicolon-cp1252"])
def test_it_survives_libreoffice(cli, sheet, tmp_path, options):
    def convert(name, to, folder):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        subprocess.run(
            ["soffice", profile, "--headless", "--convert-to", to, "--outdir", folder, name], check=True
        )

    # The grades are typed into the file as it was written, so that LibreOffice opens those very bytes.
    text = Path("review.csv").read_bytes().decode()
    for row in filled(sheet):
        text = text.replace('"","incorrect | correct"', f'{row["your_grade"]},"incorrect | correct"', 1)
    Path("review.csv").write_bytes(text.encode())
    convert("review.csv", "xlsx", "opened")
    cells = zipfile.ZipFile("opened/review.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"HYPERLINK" not in cells  # Texts are stored elsewhere, and formulas here.
    convert("opened/review.xlsx", f"csv:Text - txt - csv (StarCalc):{options}", "saved")
    assert Path("saved/review.csv").read_bytes() != Path("review.csv").read_bytes()
    check_merge(cli, "saved/review.csv", "--encoding", "cp1252")


def test_peoples_work_is_never_overwritten_and_the_next_sheet_goes_on(cli, sheet):
    cli("judge", "a.jsonl", "--review", "review.csv", "--review-size", 4)
    save(filled(sheet))
    assert "people's grades" in cli("judge", "a.jsonl", "--review", "review.csv", status=1).err
    cli("judge", "a.jsonl", "--merge", "review.csv", "--review", "next.csv", "--review-size", 1)
    assert [row["id"] for row in load("next.csv")] == ["12345678901234567890"]
    check_merge(cli)


def test_slips_are_named_and_the_other_grades_count(cli, sheet):
    first, second, third, _ = sheet
    changes = [
        (first, "incorrect"),
        (second, "corect"),
        (third | {"key": "k0"}, "correct"),
        (first, "correct"),
    ]
    save([{"id": row["id"], "key": row["key"], "your_grade": grade} for row, grade in changes])
    ran = cli("judge", "a.jsonl", "--merge", "review.csv", "--json", status=1)
    assert "line 3: your_grade must be one of: incorrect, correct" in ran.err
    assert "line 4: its key" in ran.err
    assert "line 5: an earlier row graded it incorrect" in ran.err
    assert ran.json["with_corrections"]["mean"] == 0.9


def test_a_sheet_with_no_grades_is_not_merged_in_silence(cli, sheet):
    assert "column your_grade" in cli("judge", "a.jsonl", "--merge", "review.csv", status=1).err
