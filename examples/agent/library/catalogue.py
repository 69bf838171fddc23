"""The books, and the two things that the agent may do with them."""

from dataclasses import dataclass, field

SHELVES = {"dune": "F3", "emma": "C1", "ulysses": "C7", "solaris": "F5"}


@dataclass
class Catalogue:
    """Knows where each book stands, and which ones a reader has reserved."""

    reserved: list[str] = field(default_factory=list)

    def find_book(self, title: str) -> str:
        """Says on which shelf a book stands."""
        shelf = SHELVES.get(title.lower())
        return f"It is on shelf {shelf}." if shelf else "The library does not have this book."

    def reserve_book(self, title: str) -> str:
        """Reserves a book for the reader."""
        if title.lower() not in SHELVES:
            return "The library does not have this book."
        self.reserved.append(title.lower())
        return "It is reserved."
