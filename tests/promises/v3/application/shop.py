"""This application asks its model over HTTP, and imports nothing of the plugin's."""

import datetime
import json
import os

import httpx2

ORDERS = "You answer questions about orders. Name the day of delivery."
REFUNDS = "You handle refunds, and never ask for a reason."
EXAMPLE = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello!"}]
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}
    for name in ("get_order", "transfer_to_refunds")
]


def post(path, **body):
    url = os.environ["SHOP_MODEL_URL"] + path
    body = {"model": "scripted", **body}
    return httpx2.post(url, json=body, headers={"X-Prompt-Version": "7"}, trust_env=False)


def chat(prompt, *later, system=ORDERS, **options):
    first = {"role": "system", "content": f"{system} Today is {datetime.date.today()}."}
    messages = [first, *EXAMPLE, {"role": "user", "content": prompt}, *later]
    return post("/chat/completions", messages=messages, **options)


def message_in(response):
    return response.json()["choices"][0]["message"]


def answer(prompt: str):
    if prompt == "Ping":
        return "Pong"
    asked = f"A customer writes: {prompt}"
    message = message_in(chat(asked, tools=TOOLS, temperature=0))
    (call,) = message["tool_calls"]
    result = {"role": "tool", "tool_call_id": call["id"], "content": '{"day": "Friday"}'}
    system = ORDERS if call["function"]["name"] == "get_order" else REFUNDS
    return message_in(chat(asked, message, result, system=system))["content"]


def streamed(prompt):
    lines = chat(prompt, stream=True).text.splitlines()
    chunks = [json.loads(line.removeprefix("data: ")) for line in lines if "{" in line]
    return "".join(chunk["choices"][0]["delta"]["content"] for chunk in chunks)
