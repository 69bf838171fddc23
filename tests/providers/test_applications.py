"""Pydantic models, clients and attachments."""

import base64

import pytest

from ..support.project import case
from ..support.server import Raw, in_turn

TARGET = 'provider = "python"\ntarget = "app:answer"\nsetup = "app:clients"'
PNG = b"\x89PNG\r\n\x1a\n\0"


def test_a_models_own_validators_feed_the_correction(project, server):
    project.write(
        "shop/models.py",
        """
        from pydantic import BaseModel, model_validator
        class Invoice(BaseModel):
            lines: list[int]
            total: int
            @model_validator(mode="after")
            def adds_up(self):
                if sum(self.lines) != self.total:
                    raise ValueError("the lines must add up to the total")
                return self
        """,
    )
    replies = in_turn({"lines": [1, "x"]}, {"lines": [1], "total": 2}, {"lines": [2], "total": 2})
    record = project.answer(replies, 'schema = "shop.models:Invoice"')
    first, second, _ = (a.validation_result.errors for a in record.self_correction.history)
    assert [(e.path, e.keyword) for e in first] == [("$.lines[1]", "type"), ("$.total", "required")]
    assert second[0].rule in server.requests[2].body["messages"][-1]["content"]
    assert (second[0].rule, record.passed) == ("the lines must add up to the total", True)


def test_setup_runs_once_on_the_loop_and_is_closed(project):
    project.write(
        "app.py",
        """
        import asyncio, contextlib
        @contextlib.asynccontextmanager
        async def clients():
            task = asyncio.current_task()
            yield asyncio.get_running_loop()
            with open("closed", "a") as log:
                log.write(str(task is asyncio.current_task()))
        async def answer(request):
            return "ok" if request.clients is asyncio.get_running_loop() else "another loop"
        """,
    )
    project.suite([case(id) for id in "abc"], model=TARGET)
    assert project.run().code == 0
    assert (project.root / "closed").read_bytes() == b"True"


def test_a_failing_setup_stops_the_run(project):
    project.write("app.py", "async def clients():\n    yield 1 / 0\ndef answer(request): ...")
    error = project.record(TARGET).error
    assert (error.stops_run, "ZeroDivisionError" in error.message) == (True, True)


@pytest.mark.parametrize(
    ("provider", "reply", "types"),
    [
        ("openai", "no", ["image_url", "file", "text"]),
        ("anthropic", Raw({"content": []}), ["image", "document", "text"]),
    ],
)
def test_attachments_stay_on_the_request_through_a_correction(
    project, server, provider, reply, types
):
    project.write("cases/a.png", PNG)
    project.write("cases/b.pdf", b"%PDF")
    server.reply = reply
    model = f'provider = "{provider}"\nname = "m"\nbase_url = "URL"'
    project.record(model, attachments=["a.png", "b.pdf"], schema={"type": "array"})
    asked, _, correction = server.requests[1].body["messages"]
    assert [part["type"] for part in asked["content"]] == types
    assert base64.b64encode(PNG).decode() in str(asked["content"][0])
    assert isinstance(correction["content"], str)


def test_an_attachments_bytes_are_in_the_key_and_the_fingerprint(project, server):
    project.suite(case("a", attachments=["a.png"]))
    prints = set()
    for data in (PNG, PNG, PNG + b"more"):
        project.write("cases/a.png", data)
        project.records()
        prints.add(project.load()[1].entries[0].signature.fingerprint)
    assert (len(server.requests), len(prints)) == (2, 2)


def test_an_attachment_that_would_not_be_sent_is_refused(project):
    project.write("cases/a.png", PNG)
    project.suite(case("a", attachments=["a.png"]), model='provider = "dify"')
    assert "would not send a.png" in project.errors()


def test_setup_hidden_files_and_the_order_of_vars_are_in_the_key(project):
    project.write(
        "app.py", "async def clients(): yield\nother = clients\ndef answer(_): return 'ok'"
    )
    for setup, hidden, vars, replayed in (
        ("clients", "one", {"a": 1, "b": 2}, False),
        ("clients", "one", {"a": 1, "b": 2}, True),
        ("other", "one", {"a": 1, "b": 2}, False),
        ("other", "two", {"a": 1, "b": 2}, False),
        ("other", "two", {"b": 2, "a": 1}, False),
    ):
        project.write("src/.prompts/system.md", hidden)
        project.suite(
            case("a", vars=vars),
            model=TARGET.replace("clients", setup) + '\ndepends_on = ["../src"]',
        )
        assert project.records()[0].self_correction.history[0].replayed == replayed
