"""A program whose requests go through the relay."""

import json
import os
import sys
from urllib.request import ProxyHandler, Request, build_opener


def ask(question):
    system = {"role": "system", "content": "Give the opening hours."}
    body = {"model": "scripted", "messages": [system, {"role": "user", "content": question}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request) as response:
        return json.load(response)["choices"][0]["message"]["content"]


print(ask(json.load(sys.stdin)["prompt"]))
