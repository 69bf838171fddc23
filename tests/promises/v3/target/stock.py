"""Its answers are recorded whole, and held to the file that it opens."""

from pathlib import Path

from pytest_genesis_eval import Reply


def answer(prompt: str):
    left = Path(__file__).with_name("stock.txt").read_text("utf-8").strip()
    calls = [
        {"name": "count", "arguments": {}, "result": left},
        {"name": "reserve", "arguments": {}, "error": "The warehouse is closed."},
    ]
    return Reply(left, tool_calls=calls)
