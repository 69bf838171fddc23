"""The stand-in model of the pages on applications and conversations."""

import re

from ..support.server import calling


def shop_model(seen):
    """Calls a tool for the order that the user named last, unless the system prompt forbids it."""
    messages = seen.body["messages"]
    if "Never use a tool" in messages[0]["content"]:
        return "It should be with you soon."
    if messages[-1]["role"] == "tool":
        return f"Your order {messages[-1]['content']}."
    questions = [message["content"] for message in messages if message["role"] == "user"]
    orders = re.findall(r"[A-Z]\d+", " ".join(questions))
    if not orders:
        return "Which order do you mean?"
    tool = "cancel_order" if "Cancel" in questions[-1] else "get_order"
    return calling(tool, {"order_id": orders[-1]})
