"""Unordered `matches` gives what trying every order would, with work that grows as the answer."""

import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_genesis_eval._checks.any_order import largest_pairing
from pytest_genesis_eval._checks.matching import Matcher

SCALARS = st.sampled_from([0, 1, 1.0, 2, 3, "1", "01", " 1", "a", "A", "’", "'", True, None])
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=8,
)
OPTIONS = st.fixed_dictionaries(
    {"tolerance": st.sampled_from([0, 1]), "trim": st.booleans(), "ignore_case": st.booleans()}
)


def in_some_order(expected, found, options):
    if isinstance(expected, list) and isinstance(found, list):
        return len(expected) == len(found) and any(
            all(in_some_order(a, b, options) for a, b in zip(expected, order, strict=True))
            for order in itertools.permutations(found)
        )
    if isinstance(expected, dict) and isinstance(found, dict):
        return expected.keys() == found.keys() and all(
            in_some_order(expected[key], found[key], options) for key in expected
        )
    return not any(Matcher(**options).mismatches(expected, found))


def stirred(value, chance):
    if isinstance(value, list):
        return chance.sample([stirred(item, chance) for item in value], len(value))
    if isinstance(value, dict):
        return {key: stirred(item, chance) for key, item in value.items()}
    return chance.choice([value, value, value, 1, "1", "A", "’"])


@given(st.lists(VALUES, max_size=4), OPTIONS, st.randoms(use_true_random=False))
def test_the_verdict_is_that_of_trying_every_order(expected, options, chance):
    found = stirred(expected, chance)
    matches = not any(Matcher(unordered=True, **options).mismatches(expected, found))
    assert matches == in_some_order(expected, found, options)


@pytest.mark.parametrize("seed", range(5))
def test_a_long_array_leaves_as_few_items_over_as_can_be(seed):
    chance = random.Random(seed)
    expected, found = (
        [{"x": chance.randrange(12), "y": chance.randrange(12)} for _ in range(150)] for _ in "ab"
    )
    fits = [
        [n for n, item in enumerate(found) if all(abs(item[k] - wanted[k]) <= 1 for k in "xy")]
        for wanted in expected
    ]
    mismatches = list(Matcher(tolerance=1, unordered=True).mismatches(expected, found))
    lacking = [line for line in mismatches if " lacks " in line]
    assert len(lacking) == 150 - len(largest_pairing(fits)) > 1


@pytest.fixture
def comparisons(monkeypatch):
    made = []
    equal = Matcher._equal
    monkeypatch.setattr(Matcher, "_equal", lambda *given: made.append(1) or equal(*given))
    return made


@pytest.mark.parametrize("tolerance", [0, 0.1])
def test_the_one_wrong_item_of_many_is_named_after_few_comparisons(comparisons, tolerance):
    expected = [{"id": n, "price": 5} for n in range(1000)]
    found = [{"id": 999, "price": 6}, *reversed(expected[:-1])]
    mismatches = list(Matcher(tolerance, unordered=True).mismatches(expected, found))
    assert mismatches == ["$[0].price should be 5, found 6"]
    assert len(comparisons) < 3000


def test_depth_does_not_multiply_the_comparisons(comparisons):
    expected, found = "7", "007"
    for _ in range(90):
        expected, found = [expected, "x"], ["x", found]
    [mismatch] = Matcher(unordered=True).mismatches(expected, found)
    assert mismatch == "$" + "[1]" * 90 + ' should be "7", found "007"'
    assert len(comparisons) < 1000
