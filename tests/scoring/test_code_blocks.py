"""A command gets the answer's code, and not the other blocks around it."""

from pathlib import PurePath

import pytest

from pytest_genesis_eval import evaluate
from pytest_genesis_eval._checks.commands.workspace import code_in

CODE = "def add(a, b):\n    return a + b\n"
LONG = "it prints this line\n" * 9
FILE = PurePath("src/calc.py")


def fenced(label, text):
    return f"```{label}\n{text}```\n"


@pytest.mark.parametrize(
    ("label", "other"),
    [
        ("python", fenced("text", LONG)),
        ("Python", fenced("", LONG)),
        ("py", fenced("bash", LONG)),
        ("python", fenced("python", ">>> add(1, 2)\n" + LONG)),
        ("python", fenced("python", "add(1, 2)\n")),
        ("python title='calc.py'", fenced("python", LONG)),
        ("", fenced("console", LONG)),
        ("", fenced("json", LONG)),
        ("", "**Output:**\n" + fenced("", LONG)),
        ("", fenced("", "$ python calc.py\n" + LONG)),
        ("", fenced("python", "")),
    ],
)
def test_the_block_that_fits_the_file_is_taken_in_either_order(label, other):
    assert code_in(fenced(label, CODE) + other, FILE) == CODE
    assert code_in(other + fenced(label, CODE), FILE) == CODE


def test_each_file_gets_its_own_block():
    answer = f"**calc.py**\n{fenced('python', CODE)}### `test_calc.py`\n{fenced('python', LONG)}"
    answer += fenced("elixir", "1\n") + fenced("text", "2\n") + fenced("yaml", "3\n")
    files = ["calc.py", "test_calc.py", "a.ex", "a.txt", "a.yml"]
    assert [code_in(answer, PurePath(name)) for name in files] == [CODE, LONG, "1\n", "2\n", "3\n"]


@pytest.mark.parametrize(
    "answer",
    [
        f"~~~python\n{CODE}~~~",
        f" ```python\n{CODE}````\nDone.",
        f"```python\n{CODE}",
        f"```python\n{CODE.strip()}```\nDone.",
        "1. Write:\n\n   ```python\n   def add(a, b):\n       return a + b\n   ```\n2. Run it.",
        fenced("python", CODE).replace("\n", "\r\n"),
        fenced("text", CODE),
    ],
)
def test_fences_as_models_write_them(answer):
    assert code_in(answer, FILE).replace("\r", "") == CODE


def test_a_fence_in_a_docstring_is_a_part_of_the_code():
    code = '"""Sums\n~~~~\n"""\ndef f():\n    """Use:\n    ```python\n    f()\n    ```\n    """\n'
    assert code_in(code, FILE) == code_in(fenced("python", code), FILE) == code


def test_a_long_answer_of_fences_that_never_close():
    assert code_in("```a\n" * 50_000, FILE) == "```a\n" * 49_999


def test_the_code_is_what_is_run():
    criterion = {"kind": "build_success", "file": "calc.py"}
    assert evaluate(criterion, fenced("python", CODE) + fenced("text", LONG)).success
    assert not evaluate(criterion, fenced("python", "def (:\n") + fenced("text", "3\n" * 9)).success
