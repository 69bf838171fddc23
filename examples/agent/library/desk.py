"""The agent's loop. It talks to any server that speaks OpenAI's chat completions."""

import json
import os
from typing import Any

from openai import OpenAI

from .catalogue import Catalogue
from .prompts import SYSTEM, TOOLS

MODEL = "ibm-granite/granite-4.0-350m"
MOST_STEPS = 4

client = OpenAI(base_url=os.environ.get("OPENAI_BASE_URL", "http://localhost:8000/v1"))


def answer(question: str, catalogue: Catalogue | None = None) -> str:
    """Lets the model call tools until it has an answer for the reader."""
    catalogue = catalogue or Catalogue()
    tools = {"find_book": catalogue.find_book, "reserve_book": catalogue.reserve_book}
    messages: list[Any] = [
        {"role": "system", "content": SYSTEM},
        {"role": "user", "content": question},
    ]
    for _ in range(MOST_STEPS):
        response = client.chat.completions.create(
            model=MODEL, messages=messages, tools=TOOLS, temperature=0.3, max_tokens=60
        )
        message = response.choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message.to_dict())
        for call in message.tool_calls:
            result = tools[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return "Sorry, I could not find that out."
