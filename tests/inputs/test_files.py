"""Files as people save them."""

import csv
import gzip
import io
import json
import os
import sys
import tracemalloc

import pytest

from bsdetector.inputs import FormatError, json_values, read_row, read_rows
from bsdetector.inputs.files import json_files, tables, text
from tests.inputs.helpers import event, payload

RECORDS = [
    {"id": 1, "prompt": "Who wrote “Dracula”, the novel?", "response": "Bram Stoker", "correct": True},
    {"id": 2, "prompt": "A café crème; in €?", "response": 3, "correct": False},
    {"id": 3, "prompt": 'Say "hi" {twice}\\', "response": "Hi\n\n[hi]", "correct": True},
]
HEADER = ["id", "prompt", "response", "correct"]


def table(delimiter=",", header=HEADER, records=RECORDS, **options):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, lineterminator="\n", **options)
    writer.writerows([header, *(record.values() for record in records)])
    return out.getvalue()


def lines(records=RECORDS):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def array(**options):
    return json.dumps(RECORDS, ensure_ascii=False, **options)


@pytest.fixture
def read(tmp_path):
    def read(content, field_map=None, **options):
        path = tmp_path / "input"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_rows(path, field_map, **options))

    return read


def meaning(rows):
    return [(*read_row(row).results, row.data.get("correct")) for row in rows]


def outline(rows):
    return [(row.line, row.error.cause if row.error else str(row.data["id"])) for row in rows]


CLEAN = [(event(record), record["correct"]) for record in RECORDS]
ENCODINGS = [("utf-8", None), ("utf-8-sig", None), ("utf-8-sig", "utf-8"), ("utf-16", "utf-16")]
ENCODINGS += [("utf-16-be", "utf-16-be"), ("cp1252", "windows-1252")]
LAYOUTS = {
    "lines": lines(),
    "lines with blanks, a comment and commas": "# export\n\n" + lines().replace("}\n", "},\n  \n"),
    "lines run together": lines().replace("}\n", "}", 1),
    "lines in a fence": f"```json\n{lines()}```\n",
    "other names": lines().replace('"prompt"', '"Question"').replace('"response"', '"ANSWER"'),
    "array": array(),
    "indented array": array(indent=2),
    "unindented array": array(indent=0),
    "array with a last comma": array(indent=2).replace("}\n]", "},\n]"),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "array in an object": json.dumps({"total": 3, "data": RECORDS}, indent=2),
    "commas": table(),
    "tabs": table("\t"),
    "semicolons": table(";"),
    "bars": table("|"),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "a title": "Prompt,v2,,\nExported by: me\n,,,\n\n" + table(),
    "a title and semicolons": "Questions, answers\n" + table(";") + ";;;\n",
    "excel's hint": "sep=;\n" + table(";"),
    "other headers": table(header=[" ID", "Question ", "ANSWER", "Correct"]),
    "joined tables": table(records=RECORDS[:1]) + table(records=RECORDS[1:]),
    "ids as floats": table(records=[record | {"id": float(record["id"])} for record in RECORDS]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_way_of_saving_gives_the_clean_result(read, layout):
    for saved, named in ENCODINGS:
        for end in ("\n", "\r\n", "\r"):
            assert meaning(read(LAYOUTS[layout].replace("\n", end).encode(saved), encoding=named)) == CLEAN


@pytest.mark.parametrize("size", range(24, 40))
def test_it_does_not_matter_where_a_long_line_is_cut(read, monkeypatch, size):
    monkeypatch.setattr(text, "PIECE_SIZE", size)
    assert meaning(read(array())) == meaning(read(lines())) == CLEAN


@pytest.mark.parametrize("content", [table().encode("utf-8-sig"), gzip.compress(array().encode())])
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))
    assert meaning(read_rows("-")) == CLEAN
    assert not sys.stdin.closed


@pytest.mark.parametrize("name", ["chat_completions", "litellm_responses", "otlp_latest_spans"])
def test_other_formats_in_files(read, name):
    for content in (json.dumps(payload(name)), json.dumps([payload(name)], indent=1)):
        [row] = read(content)
        assert read_row(row).results == [event(payload(name))]


def test_a_row_without_an_id_gets_one_that_is_stable_and_its_own(read):
    def ids(content):
        return [read_row(row).results[0].id for row in read(content)]

    record = {"prompt": "p", "response": 1}
    first, second = ids(lines([record, record]))
    assert first != second
    assert ids(json.dumps([record, record])) == ids("Title\nprompt,response\n\np,1\np,1\n") == [first, second]
    assert ids(lines([record | {"response": 2}])) != [first]


def test_cells_that_hold_data(read):
    header = ["question", "answer", "samples", "gold", "labels.app", "correct", "timestamp", "Your note"]
    cells = ["p", "'=1+1", '["a", 2]', "['x', \"it's\"]", "atlas", "WAHR", "1/2/2026 9:00", "[1]"]
    full, empty = read(table(header=header, records=[dict(enumerate(cells)), {0: "p", 1: "", 2: ""}]))
    assert full.data == {
        "prompt": "p",
        "response": "=1+1",
        "samples": ["a", 2],
        "gold": ["x", "it's"],
        "labels": {"app": "atlas"},
        "correct": True,
        "timestamp": "1/2/2026 9:00",
        "your_note": "[1]",
    }
    assert empty.data == {"prompt": "p", "response": ""}


def test_one_column_of_questions(read):
    rows = read('question\nWho, then?\n"Where; and\nwhen?"\n')
    assert [row.data for row in rows] == [{"prompt": "Who, then?"}, {"prompt": "Where; and\nwhen?"}]


def test_a_field_map_names_columns_and_is_applied_once(read):
    field_map = {"prompt": "User Text", "response": "prompt"}
    [row] = read("Export\nUser Text;prompt\np;r\n", field_map)
    [result] = read_row(row, field_map).results
    assert (result.prompt, result.response) == ("p", "r")


def test_a_mapped_record_is_not_taken_for_a_list_of_records(read):
    record = {"turns": [{"prompt": "first"}, {"prompt": "last"}], "out": "r"}
    [row] = read(json.dumps(record), {"prompt": "turns.-1.prompt", "response": "out"})
    assert (row.data["prompt"], row.data["response"]) == ("last", "r")


def test_quotes_that_are_only_text(read):
    [row] = read('prompt\tresponse\n"Hamlet" is by whom?\tA 5" disk\n')
    assert row.data == {"prompt": '"Hamlet" is by whom?', "response": 'A 5" disk'}


def test_bad_json_lines_are_reported_and_the_rest_go_on(read):
    content = b'oops\n{"id": 1}\n{"id": "cut\n[1]\n{"id": 3,}\n' + b"[" * 999 + b'\n{"id": 2}\n{"id'
    assert outline(read(content)) == [
        *[(1, "invalid_json"), (2, "1"), (3, "invalid_json"), (4, "invalid_event")],
        *[(5, "invalid_json"), (6, "too_deep"), (7, "2"), (8, "invalid_json")],
    ]


@pytest.mark.parametrize("first", ['{"id": "cut', "{", '{"id": [', "[1, 2", "[", "[]x"])
def test_a_bad_first_line_loses_no_others(read, first):
    rows = read(first + '\n{"id": 1}\n{"id": 2}\n')
    assert [(row.line, row.data["id"]) for row in rows if not row.error] == [(2, 1), (3, 2)]
    assert sum(row.error is not None for row in rows) == 1


def test_bad_items_of_an_array_are_reported_and_the_rest_go_on(read):
    content = '[\n {"id": 1},\n {"id": oops},\n {"id": "cut,\n {"id": 2},\n 7,\n {"id": 3},\n'
    assert outline(read(content)) == [
        *[(2, "1"), (3, "invalid_json"), (4, "invalid_json"), (5, "2")],
        *[(6, "invalid_event"), (7, "3"), (7, "invalid_json")],
    ]


def test_a_bad_item_of_an_array_on_one_line_loses_no_others(read):
    content = '[{"id": 1, "n": NaN}, {"id": oops, "messages": [{"a": 1}, {"a": 2}]}, {"id": 2},]'
    assert outline(read(content)) == [(1, "1"), (1, "invalid_json"), (1, "2")]


def test_bad_table_rows_are_reported_and_the_rest_go_on(read):
    content = 'id,prompt,response\n1,a,b\n2,one, two,b\n3,"open,b\n4,a,b\n5,"a\nb",c\n6,"open,b\n7,a,b\n'
    assert outline(read(content)) == [
        *[(2, "1"), (3, "invalid_csv"), (4, "invalid_csv"), (5, "4")],
        *[(6, "5"), (8, "invalid_csv"), (9, "7")],
    ]


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("rows_before", [0, 3, 5000])
@pytest.mark.parametrize("cell", ["שלום".encode("cp1255"), "é ".encode() + b"\xe2\x80"])
def test_bytes_that_do_not_fit_name_their_line_and_the_flag(read, cell, rows_before, end):
    content = end.join([b"id,prompt", *["1,café".encode()] * rows_before, b"2," + cell, b"3,plain"])
    with pytest.raises(FormatError, match=f"input: line {rows_before + 2} is not in UTF-8; .*--encoding"):
        read(content)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_wide_text_needs_the_flag(read, encoding):
    for content in ("id,prompt\n1,p\n", '{"prompt": "p"}\n'):
        with pytest.raises(FormatError, match=r"line 1 is not in UTF-8; .*--encoding"):
            read(content.encode(encoding))


def test_a_named_encoding_must_fit_too(read):
    content = "id,prompt\n1,Wałęsa\n"
    assert read(content.encode("cp1250"), encoding="windows-1250")[0].data["prompt"] == "Wałęsa"
    with pytest.raises(FormatError, match="line 1 is not in utf-16"):
        read(content, encoding="utf-16")
    with pytest.raises(FormatError, match="line 2 is not in utf-16"):
        read(content.encode("utf-16")[:-3], encoding="utf-16")


def test_a_pipe_gives_a_row_before_the_next_is_written(monkeypatch):
    reader, writer = os.pipe()
    with open(reader) as stdin, open(writer, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        rows = read_rows("-")
        for record in RECORDS:
            pipe.write(lines([record]).encode())
            assert next(rows).data == record


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"PK\x03\x04rest", "save the sheet as CSV"),
        (b"PAR1rest", "Parquet"),
        (bytes(range(256)), "--encoding"),
        (b"Who wrote it?,Stoker\n", "no header"),
        (b"prompt,Prompt,response\na,b,c\n", "two columns are named prompt"),
        (gzip.compress(lines().encode())[:-20], "cut short"),
    ],
)
def test_a_file_that_cannot_be_read_says_what_to_do(read, content, advice):
    with pytest.raises(FormatError, match=f"input.*{advice}"):
        read(content)


def test_a_missing_file_fails_at_once_and_a_folder_is_named(tmp_path):
    with pytest.raises(FormatError, match="cannot read nowhere"):
        read_rows("nowhere")
    with pytest.raises(FormatError, match="cannot read"):
        next(read_rows(tmp_path))


@pytest.mark.parametrize("content", ["", "\n\n", "[]", "[\n]\n", "id,prompt,response\n"])
def test_no_rows(read, content):
    assert read(content) == []


@pytest.mark.parametrize("form", [lines, json.dumps, lambda records: table(records=records)])
def test_a_row_over_the_limit_loses_no_others(read, monkeypatch, form):
    for module in (json_files, json_values, tables):
        monkeypatch.setattr(module, "MAX_RECORD_BYTES", 1000)
    monkeypatch.setattr(text, "PIECE_SIZE", 300)
    rows = read(form([RECORDS[0], RECORDS[1] | {"prompt": "x" * 5000}, RECORDS[2]]))
    assert [outcome for _, outcome in outline(rows)] == ["1", "too_large", "3"]


@pytest.mark.parametrize("form", [lines, json.dumps, lambda records: table(records=records)])
def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch, form):
    monkeypatch.setattr(text, "PIECE_SIZE", 16_384)
    path = tmp_path / "large"
    path.write_text(form([RECORDS[0] | {"prompt": "word " * 1000}] * 1000))
    tracemalloc.start()
    try:
        assert sum(row.error is None for row in read_rows(path)) == 1000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 10
    finally:
        tracemalloc.stop()
