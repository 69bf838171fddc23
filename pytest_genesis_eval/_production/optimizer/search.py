"""Runs GEPA's search for a prompt, fed with our validation errors and missed expectations."""

from collections.abc import Callable, Sequence
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch
from gepa.core.state import GEPAState

from ..._gate.samples import answer_text
from ..._records.record import Record
from ..._results.text.failure import conversation_lines
from ..._suite.task import Task
from ..._util.errors import NoMeasurement
from ..._util.jsondata import shorten
from .candidates import CandidateRunner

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
