"""An Excel workbook gives the cases that its export to CSV would."""

import sys
from datetime import date, datetime, time, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from pytest_genesis_eval._suite.readers.xlsx_file import shown_number

SETTINGS = 'include = ["*.xlsx"]\n[[assert]]\ntype = "equals"\nvalue = "{{ label }}"\n'
SHOWN = [
    (42.0, "General", "42"),
    (13800138000, "General", "13800138000"),
    (0.1 + 0.2, "General", "0.3"),
    (-1.5, "@", "-1.5"),
    (7, "000", "007"),
    (2.5, "0", "3"),
    (12.5, ".00", "12.50"),
    (42, "0,000", "0,042"),
    (1.005, "0.00", "1.01"),
    (-0.001, "0.00", "0.00"),
    (1.5, "0.0##", "1.5"),
    (1234567.8, "#,##0", "1,234,568"),
    (1234567, '0.0,,"M"', "1.2M"),
    (0.256, "0.0%", "25.6%"),
    (-1250, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "($1,250.00)"),
    (19.9, "#,##0.00\\ [$€-407]", "19.90 €"),
    (0, '_(* #,##0_);_(* \\(#,##0\\);_(* "-"??_);_(@_)', "-"),
    (5551234567, "\\(000\\)\\ 000\\-0000", "(555) 123-4567"),
    (True, "General", "TRUE"),
    (date(2026, 3, 4), "yyyy-mm-dd", "2026-03-04"),
    (date(2026, 3, 4), "mm-dd-yy", "2026-03-04"),  # This one follows the reader's region.
    (date(2026, 3, 4), "dd/mm/yyyy", "04/03/2026"),
    (date(2026, 3, 4), "[$-409]dddd, mmmm d, yyyy;@", "Wednesday, March 4, 2026"),
    (date(2026, 3, 4), 'yyyy"年"m"月"d"日"', "2026年3月4日"),
    (datetime(2026, 3, 4, 15, 5), "d.m.yy h:mm AM/PM", "4.3.26 3:05 PM"),
    (time(9, 5, 7), "mm:ss", "05:07"),
    (timedelta(hours=30, minutes=5), "[h]:mm", "30:05"),
]


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def read(project, book):
    project.suite(settings=SETTINGS)
    book.save(project.root / "cases/tickets.xlsx")
    return project.load()[1]


def test_a_sheet_and_its_export_are_the_same_cases(project):
    rows = [["Tickets"], [], ["Prompt", "label", "skip"], ["你好,\r\ntwo", "007", False], ["b", 5]]
    from_sheet = read(project, workbook(Sheet=rows)).entries
    (project.root / "cases/tickets.xlsx").unlink()
    project.write(
        "cases/tickets.csv", 'Tickets,,\n,,\nPrompt,label,skip\n"你好,\ntwo",007,FALSE\nb,5,'
    )
    from_export = project.load("include=[]")[1].entries
    assert len(from_sheet) == 2
    for ours, exported in zip(from_sheet, from_export, strict=True):
        assert (ours.task.id, ours.task.case) == (exported.task.id, exported.task.case)
    assert [entry.line for entry in from_sheet] == [4, 5]


def test_numbers_and_dates_are_read_as_they_are_shown(project):
    book = workbook(Sheet=[["prompt", "label"]])
    for number, (value, cell_format, _) in enumerate(SHOWN, 2):
        book["Sheet"].append([f"row {number}", value])
        book["Sheet"].cell(number, 2).number_format = cell_format
    labels = [entry.task.case.vars["label"] for entry in read(project, book).entries]
    assert labels == [shown for _, _, shown in SHOWN]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.integers(-(10**12), 10**12))
def test_cents_are_shown_as_python_writes_them(cents):
    assert shown_number(cents / 100, "#,##0.00") == f"{cents / 100:,.2f}"
    assert float(shown_number(cents / 100, "General")) == cents / 100


def test_a_merged_cell_belongs_to_each_of_its_rows(project):
    rows = [["prompt", "label"], ["a", "yes"], ["b"], [], ["c", "no"]]
    book = workbook(A=rows, B=[["prompt", "label"], ["d", "no"]])
    book["A"].merge_cells("B2:B4")
    entries = read(project, book).entries
    assert [entry.task.case.vars["label"] for entry in entries] == ["yes", "yes", "no", "no"]
    assert entries[-1].title.startswith("tickets.xlsx[B]:2 ")


def test_every_sheet_is_read_unless_it_is_set_aside(project):
    def rows(name):
        return [["id", "prompt", "label"], [name, "hi", "ok"]]

    book = workbook(A=rows("a"), Empty=[], B=rows("b"), Hidden=rows("c"), _lists=rows("d"))
    book["Hidden"].sheet_state = "hidden"
    assert [entry.task.id for entry in read(project, book).entries] == ["a", "b"]

    book["Empty"].append(["How to fill this in"])
    contents = read(project, book)
    assert len(contents.entries) == 2
    assert "no column that the suite uses" in contents.warnings[0]
    assert "tickets.xlsx[Empty]" in contents.warnings[0]

    book["B"].append(["a", "again", "ok"])
    read(project, book)
    assert "tickets.xlsx[B]:3: case 'a'" in project.errors()


@pytest.mark.parametrize(
    ("value", "cell_format", "message"),
    [
        ("=1+1", "General", "the formula in B2 has no stored result"),
        (0.5, "# ?/?", "B2 has the format '# ?/?'"),
        (5, "[<10]0.0;0", "it has a condition"),
    ],
)
def test_a_cell_whose_text_is_unknown_is_an_error(project, value, cell_format, message):
    book = workbook(Sheet=[["prompt", "label"], ["hi", value]])
    book["Sheet"]["B2"].number_format = cell_format
    read(project, book)
    assert message in project.errors()


def test_a_damaged_workbook_and_a_missing_extra_are_explained(project, monkeypatch):
    project.suite(settings=SETTINGS)
    project.write("cases/tickets.xlsx", "prompt,label\nhi,ok")
    assert "is not an Excel workbook" in project.errors()
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert 'pip install "./pytest-genesis-eval[xlsx]"' in project.errors()


def test_a_failure_names_its_sheet(project, server):
    rows = [["prompt", "label"], ["hi", "no"]]
    read(project, workbook(Tickets=rows, Legend=[["Team", "Floor"], ["billing", "2"]]))
    assert "cases/tickets.xlsx[Tickets]:2: tickets-" in project.run().out
