"""What the model is told."""

from typing import Any

SYSTEM = (
    "You work at the front desk of a library. Answer in one short sentence. "
    "The library is open from 9 to 17."
)


def _tool(name: str, description: str) -> dict[str, Any]:
    title = {"type": "string", "description": "The title of the book."}
    parameters = {"type": "object", "properties": {"title": title}, "required": ["title"]}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


TOOLS = [
    _tool("find_book", "Find the shelf on which a book stands."),
    _tool("reserve_book", "Reserve a book for the reader."),
]
