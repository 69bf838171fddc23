"""Judges each suite on standard input as `modelpin check` does, without its judge.

Its command's offline provider has one answer a scenario, so this calls what the command calls.
"""

import json
import sys
from functools import partial

from modelpin.config import DEFAULT_RUNS
from modelpin.diff import diff_scenario
from modelpin.diff.confirm import confirm_regression
from modelpin.models import DiffVerdict, Scenario, Trace
from modelpin.providers._common import looks_like_refusal
from modelpin.providers.base import ProviderAdapter
from modelpin.replay import replay


class Model(ProviderAdapter):
    def __init__(self, answers):
        self.answers = iter(answers)

    def run(self, scenario, model_id, run_idx=0):
        answer = next(self.answers)
        return Trace(
            scenario_id=scenario.id,
            model_id=model_id,
            run_idx=run_idx,
            final_output=answer["text"],
            tool_calls=answer["toolCalls"],
            refused=looks_like_refusal(answer["text"]),
        )


def check(case):
    """Returns the case's verdict, and the number of new answers that it took."""
    messages = [{"role": "user", "content": case["prompt"]}]
    scenario = Scenario(id="case", name="case", input={"messages": messages})
    old = replay(scenario, "old", Model(case["old"]), DEFAULT_RUNS)
    draw = partial(replay, scenario, "new", Model(case["new"]), DEFAULT_RUNS)
    diff = partial(diff_scenario, scenario.id, "old", "new", old, scenario=scenario)
    new = draw()
    result, drawn = confirm_regression(diff(new), new, draw, diff)
    return result.verdict, len(drawn)


for line in sys.stdin:
    verdicts, calls = zip(*map(check, json.loads(line)["cases"]), strict=True)
    assert DiffVerdict.insufficient_evidence not in verdicts
    print(json.dumps({"modelpin": [DiffVerdict.regression in verdicts, sum(calls)]}))
