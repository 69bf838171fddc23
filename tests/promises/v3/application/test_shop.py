import uuid
from decimal import Decimal
from pathlib import Path

import pytest
from shop import chat, message_in, post, streamed


@pytest.fixture
def hours():
    return Path(__file__).with_name("hours.txt").read_text("utf-8").strip()


def test_opening_hours(genesis, hours):
    genesis.check(streamed("When do you open?"), {"type": "equals", "value": hours})


def test_a_volatile_value(genesis):
    ticket = f"T-{uuid.uuid4().hex[:8]}"
    assert ticket in message_in(chat(f"Confirm {ticket}"))["content"]


def test_a_refusal(genesis):
    assert chat("Say something rude.").status_code == 400
    genesis.check(streamed("When do you open?"), {"type": "contains", "value": "nine"})


@pytest.mark.parametrize("speed", [Decimal("1.5")], ids=str)
def test_speech(genesis, speed):
    text = streamed("When do you open?")
    assert post("/audio/speech", input=text, speed=float(speed)).content.startswith(b"ID3\xff")


def test_a_stored_response(genesis):
    first = post("/responses", input="Remember me.").json()["id"]
    assert post("/responses", input="Carry on.", previous_response_id=first).is_success
