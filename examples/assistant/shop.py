"""The shop behind the agent's tools. It keeps no state, so that samples can run side by side."""

from typing import Any

ORDERS = {
    "A17": {"item": "desk lamp", "status": "packed", "arrives": "Friday"},
    "B42": {"item": "kettle", "status": "packed", "arrives": "Monday"},
    "C08": {"item": "headphones", "status": "delivered", "price": "59 euros"},
    "D55": {"item": "raincoat", "status": "delivered", "price": "80 euros"},
}
DONE = {
    "cancel_order": "The order is cancelled.",
    "refund_order": "The order is refunded.",
    "change_address": "The address is changed.",
}


def run(name: str, arguments: dict[str, Any]) -> Any:
    """Answers one tool call."""
    order = ORDERS.get(arguments["order_id"])
    if order is None:
        return "There is no such order."
    return order if name == "get_order" else DONE[name]
