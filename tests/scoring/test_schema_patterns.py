"""A schema's patterns have a time limit, and mean what they do in ECMAScript."""

import signal
import threading
from pathlib import Path

import pytest

from pytest_genesis_eval._checks.schemas import patterns
from pytest_genesis_eval._checks.schemas.json_schema import JsonSchema
from pytest_genesis_eval._util.errors import NoMeasurement

WORDS = r"^(\w+\s?)*$"
SENTENCE = "The quick brown fox jumps over the lazy dog again today!"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
DRAFT_2019 = "https://json-schema.org/draft/2019-09/schema"


def errors(schema, value):
    return JsonSchema(schema, Path("schema.json"), "schema").errors(value)


@pytest.fixture
def short_limit(monkeypatch):
    patterns._SEARCHER.stop()
    monkeypatch.setattr(patterns, "MATCH_SECONDS", 0.2)
    yield
    patterns._SEARCHER.stop()


def test_a_runaway_pattern_is_an_error_of_its_sample(project, short_limit):
    record = project.answer(f'"{SENTENCE * 2}"'.replace("!", "", 1), schema={"pattern": WORDS})
    assert record.passed is None
    assert "took over 2 s. Simplify it" in record.error.message
    assert project.answer('"two words"', schema={"pattern": WORDS}).passed


@pytest.mark.parametrize(
    "schema",
    [
        {"patternProperties": {WORDS: True}},
        {"additionalProperties": False, "patternProperties": {WORDS: True}},
        {"unevaluatedProperties": False, "patternProperties": {WORDS: True}},
        {"not": {"propertyNames": {"pattern": WORDS}}},
        {"allOf": [{"$schema": DRAFT_7, "propertyNames": {"pattern": WORDS}}]},
        {"propertyNames": {"pattern": "a*" * 12 + "b"}},
    ],
)
def test_every_use_of_a_pattern_has_the_limit(schema, short_limit):
    with pytest.raises(NoMeasurement, match="took over"):
        errors(schema, {"a" * 80 + "!": 1})


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [(r"^(\d)+$", "12", "१२"), (r"^(a)+$", "aa", "aa\n"), (r"^(?<x>\p{L})+$", "é𠮷", "1")],
)
@pytest.mark.parametrize("draft", [{}, {"$schema": DRAFT_2019}])
def test_the_meaning_is_ecmascripts_everywhere(pattern, good, bad, draft):
    keyed = {"patternProperties": {pattern: True}}
    for schema in (
        {"propertyNames": {"pattern": pattern}},
        {"$defs": {"a": keyed}, "$ref": "#/$defs/a", "unevaluatedProperties": False},
        {"allOf": [{"$schema": DRAFT_7, "additionalProperties": False} | keyed]},
    ):
        assert not errors(draft | schema, {good: 1})
        assert errors(draft | schema, {bad: 1})


def test_a_long_answer_is_checked_as_a_regex():
    assert not errors({"format": "regex"}, "ab|" * 300)
    assert errors({"format": "regex"}, "(" * 100_000)


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="it sends a POSIX signal")
def test_ctrl_c_at_a_terminal_also_ends_the_searches_that_wait():
    searcher = patterns._Searcher()
    searcher.search(WORDS, "ready")
    threading.Timer(0.1, searcher._process.send_signal, [signal.SIGINT]).start()
    for _ in range(3):
        with pytest.raises(NoMeasurement, match="interrupted"):
            searcher.search(WORDS, "a" * 80 + "!")


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="it sends a POSIX signal")
def test_ctrl_c_ends_a_search_and_the_next_gets_its_own_answer():
    assert patterns.is_found(WORDS, "ready")
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    ctrl_c = threading.Timer(0.1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    try:
        ctrl_c.start()
        with pytest.raises(KeyboardInterrupt):
            patterns.is_found(WORDS, "a" * 80 + "!")
    finally:
        ctrl_c.cancel()
        signal.signal(signal.SIGINT, usual)
    assert patterns.is_found(WORDS, "two words")
