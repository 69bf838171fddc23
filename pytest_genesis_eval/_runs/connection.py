"""Tries each of a suite's models once."""

from collections.abc import AsyncIterator
from dataclasses import replace

from .._base.errors import NoMeasurement
from .._base.secrets import redact
from .._calls.limits import Allowance, Share, Traffic
from .._calls.live import LiveCalls
from .._formats.settings import RunSettings
from .._providers import create_provider
from .._providers.contract import Provider, Request
from .._suite.models import live_models
from .loaded import LoadedSuite

_HELLO = Request(
    prompt="Say OK.", messages=[{"role": "user", "content": "Say OK."}], case_id="check"
)


def _calls(loaded: LoadedSuite) -> list[tuple[Provider, Request]]:
    suite, first = loaded.suite, _HELLO
    folders = (suite.folder, suite.root)
    for task in [entry.task for entry in loaded.contents.entries][:1]:  # an app may need its inputs
        case = task.case
        first = Request(
            prompt=case.prompt,
            current_config=case.current_config,
            vars=case.vars,
            messages=task.messages,
            case_id=task.id,
            attachments=task.attachments,
        )
    calls = [(model.provider, first) for model in live_models(suite.settings, folders).values()]
    calls += [(model.provider, _HELLO) for role, model in suite.models.items() if role != "model"]
    writer = suite.settings.optimizer
    return calls + ([(create_provider(writer, folders), _HELLO)] if writer else [])


async def try_models(loaded: LoadedSuite, tried: set[str]) -> AsyncIterator[tuple[str, str | None]]:
    """Each model's name, and any fault. Passes over those in `tried`, and adds to it."""
    for provider, request in _calls(loaded):
        settings = provider.settings
        if (key := f"{loaded.suite.name} {settings.model_dump_json()}") in tried:
            continue
        tried.add(key)
        provider.settings = settings.model_copy(update={"retries": 0})
        live = LiveCalls(provider, Traffic(), Allowance(RunSettings(), Share()))
        try:
            await live.call(replace(request, model=settings.name, params=settings.params))
            yield settings.label, None
        except NoMeasurement as error:
            yield settings.label, redact(str(error))
        finally:
            await live.close()
