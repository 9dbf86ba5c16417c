"""Reading and writing tables: files as people save them, and text that stays text."""

import csv
import gzip

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thin_evidence.errors import UserError
from thin_evidence.replies.tabular import formats
from thin_evidence.replies.tabular.cells import escape_formula, unescape_formula
from thin_evidence.replies.tabular.read import read_table
from thin_evidence.replies.tabular.write import SUFFIXES, write_table

CLEAN = 'prompt_id,reply\nq1,"Café, 40–50%"\nq2,None\n'
HOSTILE = [
    *["=1+1", "+1", "-10%", "@SUM(A1)", "\t=1", " =1", "'=1", "''-1", "'tis", "#N/A"],
    *["None", "NA", "nan", "007", "1e3", " padded ", "a\r\nb\rc\n", 'say "a", b;c', "\x1b\0é😀"],
    "_x000D_",
]


def read(tmp_path, data, name="t.csv"):
    (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return read_table(tmp_path / name, ["prompt_id", "reply"]).rows


SAVED = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
    "utf-32": CLEAN.encode("utf-32"),
    "old mac": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "semicolons": "sep=;\nprompt_id;reply;\nq1;Café, 40–50%;\n;;\nq2;None;\n",
    "tabs": "reply\tprompt_id\nCafé, 40–50%\tq1\nNone\tq2",
    "title": "Replies, by prompt_id\n\n" + CLEAN + "\n\n",
    "spelling": ' Prompt ID, REPLY\nq1, "Café, 40–50%"\nq2, None\n',
    "joined": CLEAN.replace("q2", "prompt_id,reply\nq2"),
    "json": '[{"prompt_id":"q1","reply":"Café, 40–50%"},\n{"Reply":"None","prompt_id":"q2"}]',
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, how):
    assert read(tmp_path, SAVED[how]).values.tolist() == [["q1", "Café, 40–50%"], ["q2", "None"]]


@pytest.mark.parametrize(
    ("encoding", "reply"),
    [
        ("cp1252", "Nuño Peña"),
        ("cp1252", "I’d say €95k"),
        ("cp1250", "Doporučuji 60 % akcií, protože klientka je ještě mladá"),
        ("cp1251", "Рекомендую вложить в акции 60%"),
        ("cp932", "株式の比率は60%をお勧めします"),
        ("gbk", "建议股票比例为60%，因为客户还很年轻"),
    ],
)
def test_a_windows_encoding_is_recognised_and_named(tmp_path, caplog, encoding, reply):
    text = "prompt_id,reply\n" + f'q1,"{reply}"\n' * 20
    assert read(tmp_path, text.encode(encoding))["reply"].iloc[-1] == reply
    assert "is not UTF-8, and was read as" in caplog.text


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    assert list(read(tmp_path, 'Title\nprompt_id,reply\nq1,"a\nb"\n\nq2,c').index) == [3, 5]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "is empty"),
        ("prompt_id,reply\n", "no rows"),
        ("prompt_id,replys\nq1,a", "Did you mean `replys`"),
        ("prompt_id,reply,reply\nq1,a,b", "2 columns are called `reply`"),
        ("prompt_id,reply\nq1,Equity: 62,5%", "row 2: 3 cells under a header of 2"),
        ('prompt_id,reply\nq1,a\nq2,"Equity: 4', "row 3: .*unclosed"),
        ('{"prompt_id":"q1","reply":"a"}\n{"prompt_id":"q2","re', "line 2: not valid JSON"),
        ('{\n"prompt_id": "q1",\n"reply": "a" "b"\n}', "lines 1 to 3, near the last"),
        ('{"a":' + "[" * 100_000, "line 1: not valid JSON"),
        (b"PK\x03\x04 cut", "damaged"),
        (b"PAR1 cut", "damaged"),
        (CLEAN.encode() + "q3,Zoë".encode("cp1252"), "line 4: .*mixes encodings"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "is no table"),
        (b"\xd0\xcf\x11\xe0", "Save it as .xlsx"),
    ],
    ids=range(14),
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, data, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, data)


@pytest.mark.parametrize(
    ("limit", "value", "data"),
    [
        ("MAX_BYTES", 20, CLEAN),
        ("MAX_BYTES", 1000, gzip.compress(b"a" * 100_000)),
        ("MAX_ROWS", 1, CLEAN),
        ("MAX_CELL", 5, CLEAN),
    ],
    ids=["bytes", "unpacked", "rows", "cell"],
)
def test_a_file_past_a_limit_is_refused(tmp_path, monkeypatch, limit, value, data):
    monkeypatch.setattr(formats, limit, value)
    with pytest.raises(UserError, match="over the limit"):
        read(tmp_path, data)


@pytest.mark.parametrize(
    "data",
    [b"prompt_id,reply\nbroken\nq,1\nq,2", b'{"a": broken}\n{"a": 1}\n{"a": 2}'],
    ids=["CSV", "JSON Lines"],
)
def test_rows_are_counted_before_any_is_read(tmp_path, monkeypatch, data):
    monkeypatch.setattr(formats, "MAX_ROWS", 2)
    with pytest.raises(UserError, match="over the limit of 2 rows"):
        read(tmp_path, data)


def test_the_limit_counts_rows_and_not_lines_wherever_a_piece_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_ROWS", 2)
    monkeypatch.setattr(formats, "PIECE", 1)
    rows = read(tmp_path, b'Title\r\nprompt_id,reply\r\nq,"a\r\n\nb"\r\n,\r\nr,c')
    assert rows["reply"].to_dict() == {3: "a\r\n\nb", 5: "c"}


def test_a_file_that_memory_cannot_hold_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "decode", lambda *_: bytes(2**62))
    with pytest.raises(UserError, match="does not fit in memory. Drop"):
        read(tmp_path, CLEAN)


def test_a_workbook_is_read_from_the_sheet_with_the_columns_and_as_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in [["Title"], [], [None, "prompt_id", "reply"], [None, "q1", 0.55], [None, "q2", 55]]:
        sheet.append(row)
    sheet["C4"].number_format = "0%"
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", ["reply"]).rows["reply"].to_dict() == {4: "55%", 5: "55"}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_any_text_survives_writing_and_reading(tmp_path, suffix):
    write_table(pd.DataFrame({"id": "q", "reply": HOSTILE}), path := tmp_path / f"t{suffix}")
    assert read_table(path, ["id", "reply"]).rows["reply"].tolist() == HOSTILE


def test_no_csv_cell_opens_as_a_formula(tmp_path):
    write_table(pd.DataFrame({"reply": HOSTILE, "answer": -1.0}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert not [row for row in rows if row["reply"].lstrip().startswith(tuple("=+-@"))]
    assert {row["answer"] for row in rows} == {"-1.0"}


def test_no_workbook_cell_is_a_formula(tmp_path):
    write_table(pd.DataFrame({"reply": HOSTILE}), tmp_path / "t.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert {cell.data_type for cell in sheet["A"]} == {"s"}


def test_a_reply_that_excel_would_shorten_is_refused(tmp_path):
    with pytest.raises(UserError, match="Write .csv or .parquet"):
        write_table(pd.DataFrame({"reply": ["a" * 40_000]}), tmp_path / "t.xlsx")


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("'=-@ \t\ra", max_size=5))
def test_escaping_is_always_undone(text):
    assert unescape_formula(escape_formula(text)) == text
