"""GEPA's search, fed with our validation errors and missed expectations."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch

from ..._gate.samples import answer_text
from ..._records.record import Record
from ..._suite.suite import Task
from ..._util.errors import NoMeasurement
from ..._util.jsondata import shorten
from .bench import Bench

_PART = "system"
# A sample of its own: the gate must not be shown the lucky answers that the search chose by.
_SAMPLE = 0
MINIBATCH = 3


def _score(record: Record) -> float:
    """A pass is worth more than any near miss, which is worth more than a far one."""
    parts = [score / 100 for score in record.auto_eval.scores().values() if score is not None]
    parts += [verdict.score or 0 for verdict in record.assertions]
    return 1 if record.passed else sum(parts) / max(len(parts), 1) / 2


def _lesson(task: Task, record: Record) -> dict[str, str]:
    first_report = record.self_correction.history[0].validation_result.report
    feedback = [f"Its first answer was invalid:\n{first_report}"] if first_report else []
    feedback += [f"Wrong: {reason}" for reason in record.failures] or ["The final answer is right."]
    return {
        "Input": shorten(task.messages[-1]["content"], 2000),
        "Answer": shorten(answer_text(record), 2000),
        "Feedback": shorten("\n".join(feedback), 2000),
    }


class _Adapter:
    propose_new_texts = None

    def __init__(self, bench: Bench) -> None:
        self._bench = bench

    def evaluate(
        self, batch: list[str], candidate: dict[str, str], capture_traces: bool = False
    ) -> Any:
        if (tasks := self._bench.tasks(candidate[_PART])) is None:
            unusable = [{"Feedback": "This instruction is empty, or lost a {{ variable }}."}]
            return EvaluationBatch([None] * len(batch), [0.0] * len(batch), unusable * len(batch))
        chosen = [tasks[id] for id in batch]
        records = self._bench.run(chosen, _SAMPLE)
        return EvaluationBatch(records, [*map(_score, records)], [*map(_lesson, chosen, records)])

    def make_reflective_dataset(
        self, candidate: Any, eval_batch: Any, components_to_update: Any
    ) -> Any:
        return {_PART: eval_batch.trajectories}


def search(
    bench: Bench, ids: Sequence[str], is_spent: Callable[[], bool], say: Callable[[str], None]
) -> str:
    """The best prompt on these cases, which may be the original."""
    failures: list[NoMeasurement] = []

    def write(prompt: Any) -> str:
        try:
            return "" if failures else bench.write(prompt)
        except NoMeasurement as error:  # which GEPA would log, and then go on
            failures.append(error)
            return ""

    def should_stop(state: Any) -> bool:
        scores = state.program_full_scores_val_set
        say(
            f"{bench.calls} calls: best score {max(scores):.2f}, from {scores[0]:.2f}; "
            f"prompts kept: {len(scores)}"
        )
        return bool(failures) or max(scores) >= 1 or is_spent()

    untyped: Any = optimize  # its protocols ask for more than it uses
    result = untyped(
        {_PART: bench.seed},
        list(ids),
        adapter=_Adapter(bench),
        reflection_lm=write,
        reflection_minibatch_size=MINIBATCH,
        stop_callbacks=[should_stop],
        logger=SimpleNamespace(log=lambda _: None),
        track_best_outputs=False,
    )
    if failures:
        raise failures[0]
    return str(result.best_candidate[_PART])
