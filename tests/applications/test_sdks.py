"""Small applications on the real SDKs and frameworks, against a server on loopback."""

import json
import threading

import pytest

from ..support.server import closed_port
from . import services
from .conftest import needs_the_sdks, recorded, steps

ORDERS = [f"A{number}" for number in range(16)]
KEYS = {
    name: f"sk-{name.lower()}-0123456789"
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY")
}


def cases():
    return [
        {
            "id": order,
            "prompt": order,
            "assert": [
                {"type": "equals", "value": f"Be kind. {order} is on its way."},
                {"type": "tool-sequence", "value": ["look_up"]},
            ],
        }
        for order in ORDERS
    ]


@pytest.mark.parametrize(
    "target",
    [
        "with_openai:sync",
        "with_openai:asynchronous",
        "with_openai:streamed",
        "with_openai:responses",
        "with_anthropic:sync",
        "with_anthropic:streamed",
        "with_genai:sync",
        "with_genai:asynchronous",
        "with_pydantic_ai:asynchronous",
        "with_langgraph:sync",
    ],
)
def test_an_application_is_recorded_by_its_requests(project, server, target):
    needs_the_sdks()
    all_at_once = threading.Barrier(len(ORDERS), timeout=60)

    def reply(seen):
        all_at_once.wait()
        return services.reply(seen)

    server.reply = reply
    project.suite(cases(), "[run]\nconcurrency = 16", recorded(target))
    project.env |= KEYS
    first = project.run("cases", "-n", "2")
    assert (first.code, len(server.requests), server.most_in_flight) == (0, 32, 16), first
    stored = "".join(path.read_text() for path in project.root.glob(".genesis/**/*.json"))
    assert [key for key in KEYS.values() if key in stored] == []

    # A comment changes, and there is neither a server nor a key.
    shop = project.root / "shop.py"
    shop.write_text(f"# A comment.\n{shop.read_text()}")
    project.env |= dict.fromkeys(KEYS, "")
    project.env["SHOP_MODEL_URL"] = f"http://127.0.0.1:{closed_port()}/v1"
    replay = project.run("cases", "-n", "2")
    assert (replay.code, len(server.requests)) == (0, 32), replay
    for order in ORDERS:
        calling, answering = steps(replay.case(order))
        [call] = calling["toolCalls"]
        assert (call["name"], call["arguments"]) == ("look_up", {"order": order})
        assert f"{order} is on its way." in json.dumps(call["result"])
        assert [(step["tokens"], step["replayed"]) for step in (calling, answering)] == [
            (15, True)
        ] * 2

    shop.write_text(shop.read_text().replace("Be kind.", "Be rude."))
    project.env["SHOP_MODEL_URL"] = server.url
    server.reply = services.reply
    changed = project.run("cases")
    assert (changed.code, changed.suite["counts"]["failed"]) == (1, 16), changed
    assert "Be rude. A0 is on its way." in changed.out
