import solution


def test_is_even():
    assert solution.is_even(4)
    assert not solution.is_even(7)


def test_reverse_words():
    assert solution.reverse_words("to be or") == "or be to"


def test_count_vowels():
    assert solution.count_vowels("An Apple") == 3
