"""Sets an imported suite beside what promptfoo did with the same config.

`tools/compare_with_promptfoo.py` runs promptfoo, and stores its rows beside each of our configs.
A row is one prompt and one test: the messages that were sent, and the verdict on their echo.
"""

import asyncio
import contextlib
import io
import json
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from pytest_genesis_eval._cli.main import main
from pytest_genesis_eval._engine.engine import Engine
from pytest_genesis_eval._models.limits import CallControl, Share
from pytest_genesis_eval._models.recorder import CallPolicy
from pytest_genesis_eval._suite.contents import read_contents
from pytest_genesis_eval._suite.suite import Suite

CONFIGS = Path(__file__).parents[1] / "suite" / "promptfoo"
# These are a service's own defaults, which promptfoo spells out.
_WITHOUT_EFFECT = {"top_p": 1, "presence_penalty": 0, "frequency_penalty": 0, "stream": False}


@dataclass
class Imported:
    config: Path
    folder: Path
    printed: str

    @classmethod
    def of(cls, config, root):
        folder = root / "cases"
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            assert main(["import", str(config), str(folder)]) == 0, printed.getvalue()
        return cls(config, folder, printed.getvalue())

    @property
    def settings(self):
        return tomllib.loads((self.folder / "genesis.toml").read_text("utf-8"))

    @property
    def cases(self):
        return json.loads((self.folder / "cases.json").read_bytes())

    def rows(self):
        """Our rows in promptfoo's order, with None for a skipped case."""
        variants = self.settings.get("variants", {})
        other_prompts = [name for name, tables in variants.items() if "model" not in tables]
        return [row for name in (None, *other_prompts) for row in self._rows_of(name)]

    def _rows_of(self, variant):
        suite = Suite(self.folder, self.folder.parent, variant=variant)
        contents = read_contents(suite)
        assert (contents.errors, contents.warnings) == ({}, [])
        tasks = [entry.task for entry in contents.entries]
        echoing = Suite(self.folder, self.folder.parent, ["model.provider=echo"], variant)

        async def run():
            engine = Engine(echoing, CallPolicy("live"), CallControl(), Share())
            try:
                return [
                    None if one.case.skip else _row(one, await engine.run(one)) for one in tasks
                ]
            finally:
                await engine.close()

        return asyncio.run(run())

    def requests(self):
        """What each provider sends beside the messages, and the path that it starts from."""
        tables = [self.settings, *self.settings.get("variants", {}).values()]
        models = [table["model"] for table in tables]
        return [
            {
                "path": re.sub(r"^http://[^/]+", "", model["base_url"]),
                "body": {"model": model["name"], **model.get("params", {})},
            }
            for model in models
        ]

    def outcome(self, ours, theirs):
        """Says `equal`, `named` or `different`. A config's comment says which note must name it."""
        if ours == theirs:
            return "equal"
        if ours is None:
            return "named"  # The import lists each skipped case with its reason.
        phrases = re.findall(r"# The import says: (.+)", self.config.read_text("utf-8"))
        return "named" if phrases and all(one in self.printed for one in phrases) else "different"


def _row(task, record):
    messages = [message.as_json() for message in task.chat.messages]
    if task.attachments:
        messages[-1]["files"] = [file.data_url for file in task.attachments]
    return {"messages": messages, "passed": record.passed}


def plain_message(sent):
    """A message that promptfoo sent, in the form of ours."""
    content = sent.get("content") or ""
    parts = content if isinstance(content, list) else [{"text": content}]
    texts = [part.get("text", part.get("value")) for part in parts if "image_url" not in part]
    files = [part["image_url"]["url"] for part in parts if "image_url" in part]
    functions = [call["function"] for call in sent.get("tool_calls", [])]
    calls = [{"name": one["name"], "arguments": json.loads(one["arguments"])} for one in functions]
    message = {"role": sent["role"], "content": texts[0] if len(texts) == 1 else texts}
    return message | {key: one for key, one in (("files", files), ("toolCalls", calls)) if one}


def plain_request(path, body):
    """A request that promptfoo sent, in the form of `Imported.requests`."""
    kept = {
        key: value
        for key, value in body.items()
        if key != "messages" and (key, value) not in _WITHOUT_EFFECT.items()
    }
    return {"path": re.sub(r"/chat/completions|/v1/messages", "", path), "body": kept}
