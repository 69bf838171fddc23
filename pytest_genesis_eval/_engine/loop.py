"""The loop of one sample: for each turn, generate, answer the tools, validate and correct.

A tool call is answered from the case's `toolResults`, or by the user's function.
"""

import asyncio
import uuid
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from .._checks.answer import Answer, ParsedToolCall
from .._checks.context import AnswerContext, CaseInputs
from .._checks.corrections import Phrase, Violation
from .._checks.judge import Judge
from .._checks.matching import Matcher
from .._models.call import CallId, ModelCall, MustStartOver
from .._models.caller import Caller
from .._models.messages import Message, ToolError
from .._models.recording import Answered, Recording, model_calls_among
from .._records.record import Record, TurnRecord
from .._suite.case import Case, ToolResult
from .._suite.suite import Suite
from .._suite.task import Task
from .._util import usercode
from .._util.errors import NoMeasurement
from .._util.jsondata import as_text, brief
from .._util.observing import checking
from .._util.secrets import for_a_model, learn_environment, notice_credentials
from .transcript import Step, Transcript, Turn, attempt_record, context_of, effort_of
from .validation import (
    CRASH,
    STUCK_AGENT,
    Validated,
    call_errors,
    read_answer,
    result_of,
    validate,
    violations_in_first_release,
)


@dataclass(frozen=True)
class Runtime:
    """All of a suite's samples share this: the suite, its models' callers and the cores."""

    suite: Suite
    callers: dict[str, Caller]
    cores: asyncio.Semaphore
    is_serving: bool = False
    """In production, only the caller may name a conversation."""


class SampleLoop:
    """Takes one sample through its turns, and writes each attempt into the record as it goes."""

    def __init__(
        self, runtime: Runtime, task: Task, sample: int, record: Record, *, afresh: bool = False
    ) -> None:
        """A sample that is run `afresh` replays none of the model's calls."""
        self._runtime = runtime
        self._suite = runtime.suite
        self._caller = runtime.callers["model"]
        self._task = task
        self._record = record
        self._afresh = afresh
        # With tools on offer or answered, a target stands for the model. Otherwise it hides it.
        stands_for_the_model = task.tools is not None or task.answers_tools
        self._sees_model_calls = stands_for_the_model or not self._caller.provider.takes_vars
        self._tool_answers = ToolAnswers(runtime.suite, task.case.tool_results or [])
        first_call = CallId(task.id, sample, former_ids=task.former_ids)
        self._transcript = Transcript(first_call, record.context.conversation_id)
        provider = self._caller.provider
        wants_id = task.turns or (provider.has_place_for_id and not runtime.is_serving)
        if wants_id and not provider.keeps_conversation:
            self._transcript.conversation_id = str(uuid.uuid4())
        self._tap = self._caller.wiretap(self._suite.rewrites)
        if self._tap:
            record.sent = self._tap.sent
        self.answers: list[Answer] = []
        """Each attempt so far has ended in one of these."""

    async def answer_turns(self) -> list[Validated]:
        """Returns each turn's last attempt, up to the first turn that stays invalid."""
        task = self._task
        validated = [await self._answer(self._first_turn())]
        while len(validated) < len(task.turns) and validated[-1].result.success:
            validated.append(await self._answer(self._next_turn()))
        sees_tools = all(step.answer.tool_calls is not None for step in self._transcript.steps)
        if task.turns or sees_tools:
            self._record.effort = effort_of(
                self._transcript, sees_model_calls=self._sees_model_calls
            )
        return validated

    async def take_given(self, reply: Recording) -> list[Validated]:
        """Validates a reply that came from elsewhere, as the only attempt."""
        turn = self._first_turn()
        self._start(turn)
        self._add_step(Answered(reply, reply.cost, replayed=False))
        return [await self._finish_attempt(turn)]

    def _first_turn(self) -> Turn:
        task = self._task
        case = task.turns[0].case if task.turns else task.case
        return Turn(case, task.sent_prompt, task.attachments, task.chat)

    def _next_turn(self) -> Turn:
        task = self._task
        case, attachments = task.turns[len(self._transcript.turns)]
        case = case.model_copy(update={"current_config": _config_after(self._transcript.turns[-1])})
        return Turn(
            case, case.prompt, attachments, self._suite.prompts.chat(case, task.schema_document)
        )

    def _start(self, turn: Turn) -> None:
        self._transcript.start_turn(turn)
        turn.start_attempt()
        if self._task.turns:
            case = turn.case
            asked = TurnRecord(
                prompt=case.prompt, vars=case.vars, current_config=case.current_config
            )
            self._record.turns.append(asked)

    async def _answer(self, turn: Turn) -> Validated:
        """Asks, and asks again, until an answer is valid or no correction is left to try."""
        settings = self._suite.settings.correction
        most_attempts = settings.max_attempts if settings.enabled else 1
        self._start(turn)
        while True:
            try:
                await self._take_steps(turn)
            except Exception:
                self._keep_attempt(turn)  # Its steps so far are paid for, and show where it broke.
                raise
            validated = await self._finish_attempt(turn)
            if not validated.correctable or len(turn.attempts) == most_attempts:
                return validated
            await self._start_correction(turn, validated)

    async def _start_correction(self, turn: Turn, validated: Validated) -> None:
        """Adds the next attempt. It has the first release's wording if only that is recorded."""
        wording = self._correction(turn, validated.violations)
        turn.start_attempt(wording)
        if not self._caller.recorder.policy.replays or self._is_recorded(turn):
            return
        if old_violations := await violations_in_first_release(self._task, validated):
            turn.reword_correction(self._correction(turn, old_violations))
            if not self._is_recorded(turn):
                turn.reword_correction(wording)

    def _correction(self, turn: Turn, violations: list[Violation]) -> str:
        language = self._task.language
        told = result_of([one.worded(language) for one in violations], language)
        failed = self._record.self_correction.history[-1]
        failed = failed.model_copy(update={"validation_result": told})
        return self._suite.prompts.correction(turn.case, self._task.schema_document, failed)

    def _is_recorded(self, turn: Turn) -> bool:
        call_id = self._transcript.next_call_id()
        call = self._next_call(turn, call_id)
        return self._caller.is_recorded(call, call_id)

    async def _take_steps(self, turn: Turn) -> None:
        """Calls the model and answers its tools, until a reply is the attempt's answer."""
        task = self._task
        while True:
            step = self._add_step(await self._call_model(turn))
            answer = step.answer
            goes_on = task.answers_tools and answer.calls and not answer.fault
            if not goes_on or call_errors(task, answer.calls):
                return
            obstacle = await self._answer_tools(turn, step)
            if obstacle is not None:
                rule = Phrase.untranslated(f"step {step.call_id.step}: {obstacle}")
                step.answer = replace(answer, error=Violation(STUCK_AGENT, rule))
                return

    async def _answer_tools(self, turn: Turn, step: Step) -> str | None:
        """Gives a step's calls their results, or says why the sample ends here."""
        most_steps = self._suite.settings.agent.max_steps
        if len(turn.steps) >= most_steps:
            name = step.answer.calls[0]["name"]
            return f"it still calls {name} after agent.max_steps = {most_steps}"
        for call in step.answer.calls:
            result = await self._tool_answers.answer(call)
            notice_credentials(result and result.content, self._transcript.next_call_id().of_case)
            if result is None:
                return (
                    f"nothing in toolResults answers {call['name']} {brief(call['arguments'], 200)}"
                )
            step.tool_results.append(result)
        return None

    def _next_call(self, turn: Turn, call_id: CallId) -> ModelCall:
        task = self._task
        provider = self._caller.provider
        earlier_turns = self._transcript.turns[:-1]
        return ModelCall(
            case_id=task.id,
            chat=self._transcript.next_chat(),
            prompt=turn.sent_prompt,
            current_config=turn.case.current_config,
            vars=turn.case.vars,
            earlier_values=[[one.case.vars, one.case.current_config] for one in earlier_turns],
            turn=call_id.turn,
            attempt=call_id.attempt,
            attachments=turn.attachments,
            schema=task.schema_document if provider.settings.sends_schema else None,
            has_schema=task.schema is not None,
            tools=task.tools.offered if task.tools else [],
            conversation_id=self._transcript.conversation_id,
        )

    async def _call_model(self, turn: Turn) -> Answered:
        call_id = self._transcript.next_call_id()
        call = self._next_call(turn, call_id)
        if call_id.turn > 1 and self._caller.provider.remembers_turns:
            has_missed_some = any(step.answered.replayed for step in self._transcript.steps)
            if has_missed_some and self._caller.would_be_live(call, call_id):
                raise MustStartOver
        requests = (one for step in self._transcript.steps for one in step.answered.requests or ())
        after_replay = any(request.replayed for request in requests)
        if self._tap:
            handed = [one.content for one in call.chat.messages]
            self._tap.start_turn(call.prompt or "")
            values = [call.vars, *call.vars.values(), call.current_config, call.conversation_id]
            for own in (*values, handed):
                self._tap.leave_out(own)
        return await self._caller.call(
            call,
            call_id,
            afresh=self._afresh,
            may_crash=True,
            after_replay=after_replay,
            tap=self._tap,
        )

    def _add_step(self, answered: Answered) -> Step:
        """Reads a reply, and adds it to the transcript."""
        task = self._task
        recording = answered.recording
        answer = read_answer(task, recording, self._caller.provider)
        if raised := answered.raised:
            so_far = [answered, *(step.answered for step in self._transcript.steps)]
            if not any(model_calls_among(one.requests or []) for one in so_far):
                raise raised  # No reply of a model can have caused it.
            self._record.exception = raised.kind
            answer.error = Violation(CRASH, Phrase.untranslated(for_a_model(raised.failure)))
        awaits_results = task.tools is not None or task.answers_tools
        step = Step(self._transcript.next_call_id(), answered, answer, awaits_results)
        self._transcript.add_step(step)
        if recording.conversation_id:
            self._record.context.conversation_id = recording.conversation_id
        return step

    def _keep_attempt(self, turn: Turn) -> None:
        attempt = turn.attempts[-1]
        if attempt.steps:
            kept = attempt_record(attempt, wants_json=self._task.wants_json)
            self._record.self_correction.history.append(kept)

    async def _finish_attempt(self, turn: Turn) -> Validated:
        attempt = turn.attempts[-1]
        # A key that was said beside a tool call fails the sample as one in the answer does.
        attempt.last_step.answer.leaks_key = any(
            step.answer.leaks_key for step in turn.standing_steps
        )
        self.answers.append(attempt.last_step.answer)
        # It is kept before it is checked: a check may error, and the call is still paid for.
        self._keep_attempt(turn)
        kept = self._record.self_correction.history[-1]
        validated = await validate(self._task, self._contexts(turn))
        kept.validation_result = validated.result
        kept.success = validated.result.success
        return validated

    def _contexts(self, turn: Turn) -> dict[int | None, AnswerContext]:
        """Returns what the turn's checks see, and after the last turn what the case's do."""
        task = self._task
        turns = self._transcript.turns
        contexts: dict[int | None, AnswerContext] = {}
        if task.turns:
            contexts[len(turns)] = self._context([turn], turn.case)
        if len(turns) >= len(task.turns):
            contexts[None] = self._context(turns, task.case)
        return contexts

    def _context(self, scope: list[Turn], case: Case) -> AnswerContext:
        task = self._task
        turn = scope[-1]
        judge = Judge(
            self._runtime.callers,
            turn.attempts[-1].last_step.call_id,
            self._record.judge_calls,
            self._suite.judge_prompt,
            [*turn.chat.earlier_files, *turn.attachments],
        )
        prompt = case.prompt or turn.case.prompt
        inputs = CaseInputs(case.id, prompt, case.current_config, case.vars)
        cores = self._runtime.cores
        return context_of(
            scope, task, inputs, judge, cores, sees_model_calls=self._sees_model_calls
        )


def _config_after(turn: Turn) -> Any:
    """The next turn edits this turn's answer. One that is no JSON leaves the config as it was."""
    answer = turn.attempts[-1].last_step.answer
    config = turn.case.current_config
    if config is None or answer.no_json or answer.calls_are_the_answer:
        return config
    return answer.value


class ToolAnswers:
    """Answers the calls of one sample, and remembers which of the entries it has used."""

    def __init__(self, suite: Suite, entries: list[ToolResult]) -> None:
        self._suite = suite
        self._entries = entries
        self._used: set[int] = set()

    async def answer(self, call: ParsedToolCall) -> Message | None:
        """Returns the result of a call, or None if nothing answers it."""
        entry = self._take_entry(call)
        if entry is None and self._suite.run_tool is None:
            return None
        if entry is None:
            return Message(role="tool", content=await self._run_tool(call))
        if entry.error is not None:
            return ToolError(role="tool", content=f"Error: {entry.error}")
        return Message(role="tool", content=as_text(entry.result))

    def _take_entry(self, call: ParsedToolCall) -> ToolResult | None:
        """Takes the first unused entry that fits a call. Once all are used, the last repeats."""
        fitting = [
            position
            for position, entry in enumerate(self._entries)
            if entry.name == call["name"]
            and not Matcher().argument_mismatches(entry.arguments, call["arguments"])
        ]
        if not fitting:
            return None
        position = next((one for one in fitting if one not in self._used), fitting[-1])
        self._used.add(position)
        return self._entries[position]

    async def _run_tool(self, call: ParsedToolCall) -> str:
        settings = self._suite.settings
        name = str(settings.agent.run_tool)
        arguments = deepcopy(call["arguments"])  # The checks must see what the model wrote.
        try:
            async with asyncio.timeout(settings.model.timeout):
                with checking(self._suite.run_tool):  # An easier result excuses a worse prompt.
                    result: Any = await usercode.call(
                        name, self._suite.run_tool, call["name"], arguments
                    )
        except TimeoutError:
            raise NoMeasurement(f"{name} took over model.timeout for {call['name']}.") from None
        learn_environment()  # The result may hold a key, also in a run that makes no live call.
        if isinstance(result, BaseModel):
            result = result.model_dump(mode="json", by_alias=True)
        try:
            return as_text(result)
        except (TypeError, ValueError, RecursionError) as error:
            raise NoMeasurement(f"{name} must return text or JSON data, but {error}.") from None
