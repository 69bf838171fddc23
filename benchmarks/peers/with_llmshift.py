"""Judges each suite on standard input as `llmshift snapshot` and `compare` do, without a judge.

A case's first old answer is the log. Its second is what the old model says when it is asked again.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import llmshift
from llmshift.config import DEFAULTS
from llmshift.providers.base import Provider, Response

# Requests with one system prompt are one template, whose answers llmshift studies together.
SYSTEM = "Answer the user."


class Model(Provider):
    def __init__(self, answers):
        super().__init__("recorded")
        self.answers = answers
        self.asked = []

    def _complete(self, request):
        self.asked.append(request)
        answer = self.answers[request["messages"][-1]["content"]]
        return Response(text=answer["text"], tool_calls=answer["toolCalls"])


def snapshot(suite):
    calls = [
        {
            "system": SYSTEM,
            "prompt": case["prompt"],
            "params": suite["params"],
            "output": {"text": case["old"][0]["text"], "tool_calls": case["old"][0]["toolCalls"]},
        }
        for case in suite["cases"]
    ]
    with TemporaryDirectory() as folder:
        log = Path(folder, "log.jsonl")
        log.write_text("\n".join(map(json.dumps, calls)), encoding="utf-8")
        tests = llmshift.snapshot(str(log))
    assert len(tests) == len(calls)
    return tests


def compare(tests, new, old=None):
    result = llmshift.compare(
        tests, new, baseline=old, min_pass_rate=DEFAULTS["min_pass_rate"], show_progress=False
    )
    assert result.summary["evaluated"] == len(tests), result.summary
    return result, len(new.asked) + (len(old.asked) if old else 0)


for line in sys.stdin:
    suite = json.loads(line)
    tests = snapshot(suite)
    new = {case["prompt"]: case["new"][0] for case in suite["cases"]}
    old = {case["prompt"]: case["old"][1] for case in suite["cases"]}
    plain, calls = compare(tests, Model(new))
    paired, paired_calls = compare(tests, Model(new), Model(old))
    is_worse = paired.summary["vs_baseline"]["significantly_worse"]
    outcomes = {
        "llmshift": [not plain.passed, calls],
        "with --baseline-model": [not paired.passed, paired_calls],
        'its "significantly worse"': [is_worse, paired_calls],
    }
    print(json.dumps(outcomes))
