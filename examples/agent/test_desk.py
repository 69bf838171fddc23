import pytest
from library.catalogue import Catalogue
from library.desk import answer


@pytest.fixture
def catalogue():
    return Catalogue()


@pytest.mark.parametrize("title", ["Emma", "Ulysses"])
def test_a_book_is_reserved_once(genesis, catalogue, title):
    said = answer(f"Please reserve {title} for me.", catalogue)
    genesis.check(said, {"type": "icontains", "value": "reserved"})
    assert catalogue.reserved == [title.lower()]


def test_a_question_reserves_nothing(genesis, catalogue):
    said = answer("On which shelf is Emma?", catalogue)
    genesis.check(said, {"type": "contains", "value": "C1"})
    assert catalogue.reserved == []
