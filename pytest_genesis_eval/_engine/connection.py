"""Tries each of a suite's models once."""

from collections.abc import AsyncIterator
from dataclasses import replace

from .._models.limits import Allowance, CallControl, RunSettings, Share
from .._models.live import LiveCalls
from .._models.provider import Provider
from .._models.providers import create_provider
from .._models.request import Request
from .._suite.models import serving_models
from .._suite.suite import Suite, Task
from .._util.errors import NoMeasurement
from .._util.secrets import redact

_HELLO = Request(
    prompt="Say OK.", messages=[{"role": "user", "content": "Say OK."}], case_id="check"
)


def _calls(suite: Suite, tasks: list[Task]) -> list[tuple[Provider, Request]]:
    first = _HELLO
    folders = (suite.folder, suite.root)
    for task in tasks[:1]:  # an app may need its inputs
        case = task.case
        first = Request(
            prompt=case.prompt,
            current_config=case.current_config,
            vars=case.vars,
            messages=task.messages,
            case_id=task.id,
            attachments=task.attachments,
        )
    calls = [(model.provider, first) for model in serving_models(suite.settings, folders).values()]
    calls += [(model.provider, _HELLO) for role, model in suite.models.items() if role != "model"]
    writer = suite.settings.optimizer
    return calls + ([(create_provider(writer, folders), _HELLO)] if writer else [])


async def try_models(
    suite: Suite, tasks: list[Task], tried: set[str]
) -> AsyncIterator[tuple[str, str | None]]:
    """Each model's name, and any fault. Passes over those in `tried`, and adds to it."""
    for provider, request in _calls(suite, tasks):
        settings = provider.settings
        if (key := f"{suite.name} {settings.model_dump_json()}") in tried:
            continue
        tried.add(key)
        provider.settings = settings.model_copy(update={"retries": 0})
        live = LiveCalls(provider, CallControl(), Allowance(RunSettings(), Share()))
        try:
            await live.call(replace(request, model=settings.name, params=settings.params))
            yield settings.label, None
        except NoMeasurement as error:
            yield settings.label, redact(str(error))
        finally:
            await live.close()
