"""`bsdetector judge`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from bsdetector.cli.checks import Complaints, check_output
from bsdetector.cli.display import note
from bsdetector.cli.options import ASKING, AsJson, File, flag, output_flag, with_settings
from bsdetector.cli.running import run
from bsdetector.errors import BsdetectorError
from bsdetector.settings import Settings


@with_settings(*ASKING, "encoding")
def judge(
    settings: Settings,
    file: File,
    task: Annotated[str | None, flag("correctness|summary", "A built-in rubric.")] = None,
    rubric: Annotated[str | None, flag("TEXT", "Your own instructions, or @FILE to read a file.")] = None,
    grades: Annotated[str | None, flag("A,B,...", "Your own grades, worst first.")] = None,
    unordered: Annotated[bool, Option("--unordered", help="Grades are categories, with no mean.")] = False,
    output: Annotated[Path | None, output_flag("Write every grade: JSON Lines or .csv.")] = None,
    review: Annotated[Path | None, flag("FILE", "Write the least confident as a CSV to fill in.")] = None,
    review_size: Annotated[int | None, flag("K", "The rows in that file; a fifth by default.", min=1)] = None,
    merge: Annotated[list[Path] | None, flag("FILE", "Take people's grades, and make no LLM call.")] = None,
    evidence: Annotated[Path, flag("FILE", "The judge's saved replies.")] = Path("bsdetector-judge.jsonl"),
    as_json: AsJson = False,
) -> None:
    """Have an LLM grade responses, with a confidence for each grade.

    The judge is --model, and it grades correctness by default. Its replies are saved as they come.
    Run the same command again to resume, or with --merge after a review.
    """
    from bsdetector.cli.batch import ask_about, map_rows
    from bsdetector.cli.judge_tables import show_figures
    from bsdetector.evaluation.journal import Journal
    from bsdetector.evaluation.judge import review as sheets
    from bsdetector.evaluation.judge.figures import DROPPED, summarise
    from bsdetector.evaluation.judge.grader import KIND, Grader
    from bsdetector.evaluation.judge.items import read_items
    from bsdetector.evaluation.judge.rubric import choose_rubric

    chosen = choose_rubric(task, rubric, grades, settings.encoding, ordered=not unordered)
    if review_size and not review:
        raise BsdetectorError("--review-size needs --review, with the file to write")
    inputs, complaints = [file, evidence, *(merge or ())], Complaints()
    check_output(output, [*inputs, review], "grades", b"sample_grades")
    check_output(review, inputs)
    if review:
        sheets.check_sheet_is_free(review)
    if not (items := read_items(file, chosen, settings, complaints)):
        raise BsdetectorError(f"{file} holds no responses that can be graded")

    journal = Journal(evidence, KIND)
    grader = Grader(chosen, settings, journal)
    waiting = [] if merge else [item for item in items if grader.needs_calls(item)]
    if waiting and settings.has_llm and grader.model is None:
        raise BsdetectorError("name the judge with --model, or BSDETECTOR_DEFAULT_MODEL")
    spent = run(ask_about(waiting, grader.collect, journal, settings, complaints))
    graded = run(map_rows("Scoring", items, grader.graded))
    if merge:
        if not any(each.grade or each.reason for each in graded):
            raise BsdetectorError(
                f"{evidence} has no grades for this file, rubric and judge; "
                "add --merge to the command that wrote the review file, in the same folder"
            )
        graded = sheets.merge_sheets(graded, merge, settings.encoding, chosen, complaints)

    figures = summarise(graded, chosen, spent)
    if as_json:
        print(figures.model_dump_json(indent=2))
    else:
        show_figures(figures, chosen)
    if output:
        sheets.write_grades(output, graded)
    if review:
        size = review_size or max(1, round(DROPPED * len(items)))
        written = sheets.write_sheet(review, graded, chosen, size)
        note(f"Wrote {written:,} rows to {review}. Fill in your_grade, then use --merge in place of --review")
    complaints.exit_if_any()
