"""Searches for a prompt with GEPA, fed with our validation errors and missed expectations.

A prompt is recommended only if it wins on cases that the search never saw, and passes the gate.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch
from gepa.core.state import GEPAState
from pydantic import Field

from ..._gate.baseline import Sample
from ..._gate.result import Comparison, GateResult
from ..._gate.samples import answer_text, to_sample
from ..._records.record import Record
from ..._results.run_pairs import better_side
from ..._results.text.failure import conversation_lines
from ..._suite.prompt_edits import prompt_diff
from ..._suite.task import Task
from ..._util.errors import InputError, NoMeasurement
from ..._util.formats import Stored
from ..._util.jsondata import digest, shorten
from ..trial import objection
from .candidates import CandidateRunner, TasksById

_LEAST_CASES = 9
_HELD_OUT_SAMPLES = 24
"""How many each prompt gets. With fewer, even a large gain on a few cases could be chance."""
_GATE_SAMPLES_A_CASE = 1.15
"""More than one, to leave room for the gate's redraws."""
_NEW_PROMPT = 1
"""What `better_side` gives when the second side wins."""
MINIBATCH = 3
"""How many cases the writer is shown for one rewrite."""

_PART = "system"
"""GEPA improves a set of named texts. Ours has only this one."""
_SAMPLE = 0
"""The search has a sample of its own: the gate must not see the lucky answers that it chose by."""
_LONGEST_TEXT = 2000
_MOST_EMPTY_REPLIES = 3
"""A writer whose first replies all hold no prompt is not asked again."""

_Lesson = dict[str, str]
"""What the writer is told about one case, as texts under their headings."""
_Batch = EvaluationBatch[_Lesson, Record | None]

_WROTE_NOTHING = (
    "The [optimizer] model wrote no prompt: each reply was refused, cut off or empty apart "
    "from reasoning. Raise its token limit in optimizer.params, or name another model."
)


class SearchResult(Stored):
    """The result of a search and the evidence for it, as `evidence.json` holds them."""

    recommended: bool = False
    reason: str = "The search found no prompt that scores higher."
    searched: list[str]
    """The ids of the cases that the search saw."""
    held_out: list[str]
    """The ids of the cases that were set aside."""
    calls: int = 0
    """How many calls were made or replayed, without the gate's."""
    prompt: str | None = None
    diff: str | None = None
    comparison: Comparison | None = Field(None, description="On the held-out cases.")
    gate: GateResult | None = None


def find_better_prompt(
    runner: CandidateRunner, max_calls: int, say: Callable[[str], None]
) -> SearchResult:
    """Searches on two thirds of the cases, and checks the best prompt on the rest.

    `say` is given a line of progress now and then.
    """
    searched, held_out = _split_cases(runner)
    result = SearchResult(searched=searched, held_out=held_out)

    # The check draws the held-out cases under both prompts, and then the gate draws the others.
    samples_a_case = math.ceil(_HELD_OUT_SAMPLES / len(held_out))
    cost_of_check = 2 * samples_a_case * len(held_out) + len(searched) * _GATE_SAMPLES_A_CASE
    # A step tries a few cases before and after one rewrite, and may then try them all.
    cost_of_step = 2 * MINIBATCH + 1 + len(searched)
    cost_of_seed = len(searched)
    least_calls = math.ceil(cost_of_seed + cost_of_step + cost_of_check)
    if max_calls < least_calls:
        raise InputError(
            f"--max-calls must be at least {least_calls} for this suite: {cost_of_check:.0f} or "
            "more are kept for checking the result. A few hundred more make a real search."
        )

    def is_spent() -> bool:
        # With corrections and a judge, a sample costs several calls: as many as it has so far.
        calls_needed = (cost_of_step + cost_of_check) * runner.calls / max(runner.samples, 1)
        return runner.calls + calls_needed > max_calls

    say(f"Searching on {len(searched)} cases; {len(held_out)} are set aside.")
    best = search(runner, searched, is_spent, say)
    if best != runner.seed:
        say("Checking the best prompt on the cases that were set aside.")
        _check_best(runner, result, best, samples_a_case)
    result.calls = runner.calls
    return result


def _split_cases(runner: CandidateRunner) -> tuple[list[str], list[str]]:
    """Gives the ids of the cases to search on, and of the third that is set aside."""
    entries = runner.gated.contents.entries
    case_ids = [entry.task.id for entry in entries if not entry.task.case.skip]
    if len(case_ids) < _LEAST_CASES:
        raise InputError(
            f"optimize sets a third of the cases aside, so it needs at least {_LEAST_CASES}."
        )
    case_ids.sort(key=digest)  # a shuffle that is the same in every run
    third = len(case_ids) // 3
    return case_ids[third:], case_ids[:third]


def _check_best(
    runner: CandidateRunner, result: SearchResult, best: str, samples_a_case: int
) -> None:
    """Tries the best prompt on the held-out cases and at the gate, and fills in the result."""
    old_tasks = runner.tasks(runner.seed)
    new_tasks = runner.tasks(best)
    assert old_tasks
    assert new_tasks
    result.prompt = runner.file_text(best)
    result.diff = prompt_diff(runner.prompt_file, runner.suite.root, result.prompt)

    old_samples = _draw(runner, old_tasks, result.held_out, samples_a_case)
    new_samples = _draw(runner, new_tasks, result.held_out, samples_a_case)
    sides = list(zip(old_samples, new_samples, strict=True))
    winner, result.comparison = better_side(sides, runner.suite.settings.gate.alpha)
    if winner != _NEW_PROMPT:
        result.reason = (
            "The best prompt is not better beyond noise on the cases that were set aside."
        )
        return

    gated = runner.gate(new_tasks)
    result.gate = gated.gate
    against = objection(gated)
    if against is None:
        result.recommended = True
        result.reason = "It is better on the cases that were set aside, and it passes the gate."
    elif gated.gate.verdict == "incomplete":
        raise NoMeasurement(against)
    else:
        result.reason = (
            f"It is better on the cases that were set aside, but the gate objects.\n{against}"
        )


def _draw(
    runner: CandidateRunner, tasks: TasksById, case_ids: list[str], count: int
) -> list[list[Sample]]:
    """Draws `count` samples of each of these cases, and gives them case by case."""
    chosen = [tasks[case_id] for case_id in case_ids]
    samples_by_case: list[list[Sample]] = [[] for _ in chosen]
    for number in range(1, count + 1):
        records = runner.run(chosen, number)
        for samples, record in zip(samples_by_case, records, strict=True):
            samples.append(to_sample(record))
    return samples_by_case


def search(
    runner: CandidateRunner,
    case_ids: Sequence[str],
    is_spent: Callable[[], bool],
    say: Callable[[str], None],
) -> str:
    """Gives the prompt that scores best on these cases, which may be the original."""
    writer = _Writer(runner)

    def should_stop(state: GEPAState[Record | None, int]) -> bool:
        scores = state.program_full_scores_val_set
        say(
            f"{runner.calls} calls: best score {max(scores):.2f}, from {scores[0]:.2f}; "
            f"prompts kept: {len(scores)}"
        )
        is_perfect = max(scores) >= 1
        return writer.failure is not None or is_perfect or is_spent()

    untyped_optimize: Any = optimize  # its protocols ask for more than it uses
    result = untyped_optimize(
        {_PART: runner.seed},
        list(case_ids),
        adapter=_Adapter(runner),
        reflection_lm=writer.write,
        reflection_minibatch_size=MINIBATCH,
        stop_callbacks=[should_stop],
        logger=_SilentLogger(),
        track_best_outputs=False,
    )
    if writer.failure is not None:
        raise writer.failure
    if writer.empty_replies and not writer.has_written:
        raise NoMeasurement(_WROTE_NOTHING)
    return str(result.best_candidate[_PART])


class _Writer:
    """Writes prompts for GEPA, and keeps a failure, which GEPA would only log before it went on."""

    def __init__(self, runner: CandidateRunner) -> None:
        self._runner = runner
        self.failure: NoMeasurement | None = None
        self.empty_replies = 0
        self.has_written = False

    def write(self, request: str) -> str:
        """Gives the writer's reply, or an empty one once a call has failed."""
        if self.failure is not None:
            return ""
        try:
            reply = self._runner.write(request)
        except NoMeasurement as error:
            self.failure = error
            return ""
        if reply.strip():
            self.has_written = True
        else:
            self.empty_replies += 1
        if not self.has_written and self.empty_replies >= _MOST_EMPTY_REPLIES:
            self.failure = NoMeasurement(_WROTE_NOTHING)
        return reply


class _SilentLogger:
    """Takes the place of GEPA's own logger, which prints."""

    def log(self, message: str) -> None:
        """Drops the message."""


class _Adapter:
    """Lets GEPA try prompts on the suite. GEPA sets the names of its methods and arguments."""

    propose_new_texts = None  # GEPA then asks the writer in its own way

    def __init__(self, runner: CandidateRunner) -> None:
        self._runner = runner

    def evaluate(
        self, batch: list[str], candidate: dict[str, str], capture_traces: bool = False
    ) -> _Batch:
        """Runs the cases with these ids under a candidate, and scores each from 0 to 1."""
        tasks = self._runner.tasks(candidate[_PART])
        if tasks is None:
            lesson = {"Feedback": "This instruction is empty, or lost a {{ variable }}."}
            return EvaluationBatch(
                outputs=[None for _ in batch],
                scores=[0.0 for _ in batch],
                trajectories=[lesson for _ in batch],
            )

        chosen = [tasks[case_id] for case_id in batch]
        records = self._runner.run(chosen, _SAMPLE)
        return EvaluationBatch(
            outputs=list(records),
            scores=[_score(record) for record in records],
            trajectories=list(map(_lesson, chosen, records)),
        )

    def make_reflective_dataset(
        self, candidate: dict[str, str], eval_batch: _Batch, components_to_update: list[str]
    ) -> dict[str, list[_Lesson] | None]:
        """Gives the lessons of a batch, from which the writer is to improve the prompt."""
        return {_PART: eval_batch.trajectories}


def _score(record: Record) -> float:
    """Gives 1 for a pass, and up to a half for a miss: the nearer it was, the more."""
    if record.passed:
        return 1
    shares = [score / 100 for score in record.auto_eval.scores().values() if score is not None]
    shares += [assertion.score or 0 for assertion in record.assertions]
    if not shares:
        return 0.0
    return sum(shares) / len(shares) / 2


def _lesson(task: Task, record: Record) -> _Lesson:
    feedback = []
    first_report = record.self_correction.history[0].validation_result.report
    if first_report:
        feedback.append(f"Its first answer was invalid:\n{first_report}")
    if record.failures:
        feedback += [f"Wrong: {reason}" for reason in record.failures]
    else:
        feedback.append("The final answer is right.")
    asked = task.chat.messages[-1].content
    if task.turns or task.answers_tools:  # The last answer makes sense only after all of it.
        asked = "\n".join([asked, *conversation_lines(record)])
    return {
        "Input": shorten(asked, _LONGEST_TEXT),
        "Answer": shorten(answer_text(record), _LONGEST_TEXT),
        "Feedback": shorten("\n".join(feedback), _LONGEST_TEXT),
    }
