"""With no `run.concurrency`, the calls in flight follow what the service can take."""

import asyncio
import random
from contextlib import suppress
from itertools import chain, repeat

import pytest

from pytest_genesis_eval._engine.engine import Engine
from pytest_genesis_eval._gating.gated_suite import GatedSuite, GateOptions
from pytest_genesis_eval._models import concurrency
from pytest_genesis_eval._models.call import TransientFault
from pytest_genesis_eval._models.concurrency import Places, ServiceLimit
from pytest_genesis_eval._models.limits import CallControl, Share
from pytest_genesis_eval._models.recorder import CallPolicy
from pytest_genesis_eval._suite.contents import read_contents

from ..support.project import case

TIMEOUT = 60


class InstantLoop(asyncio.SelectorEventLoop):
    """Jumps to the time of its next timer."""

    now = 0.0

    def __init__(self):
        super().__init__()
        self._selector.select = self._wait

    def _wait(self, seconds):
        self.now += seconds
        return []

    def time(self):
        return self.now


def simulated(monkeypatch, slots, seconds, refuses_above=1000):
    """Makes 1,500 calls of a server that queues, and gives their times and the limits they had."""
    limit, times, limits = ServiceLimit(16, 128), [], []

    async def call(server):
        async with limit.places:
            started = loop.time()
            limits.append(limit.now)
            with suppress(TransientFault), limit.watching(TIMEOUT):
                if limit.places.taken > refuses_above:
                    raise TransientFault("429", "throttled")
                async with limit.timeout(TIMEOUT), server:
                    await asyncio.sleep(seconds())
            times.append(loop.time() - started)

    async def calls():
        server = asyncio.Semaphore(slots)
        await asyncio.gather(*(call(server) for _ in range(1500)))

    with asyncio.Runner(loop_factory=InstantLoop) as runner:
        loop = runner.get_loop()
        monkeypatch.setattr(concurrency, "monotonic", loop.time)
        runner.run(calls())
    return times, limits


def test_it_rises_to_the_most_at_a_service_that_keeps_up(monkeypatch):
    _, limits = simulated(monkeypatch, 1000, lambda: 0.5)
    assert sorted(set(limits)) == [16, 32, 64, 128]
    assert limits.index(128) < 250


def test_it_mostly_rises_though_answers_take_very_different_times(monkeypatch):
    draw = random.Random(1)
    ends = [simulated(monkeypatch, 1000, lambda: draw.lognormvariate(0.5, 0.5)) for _ in range(10)]
    assert sum(limits[-1] >= 64 for _, limits in ends) >= 8


@pytest.mark.parametrize(("slots", "settles_at"), [(1, 16), (4, 16), (32, 32), (64, 64)])
def test_it_steps_back_for_good_where_calls_only_queue(monkeypatch, slots, settles_at):
    _, limits = simulated(monkeypatch, slots, lambda: 0.5)
    assert max(limits) == 2 * settles_at
    assert set(limits[700:]) == {settles_at}


@pytest.mark.parametrize("seed", range(12))
def test_a_server_that_queues_is_never_driven_into_a_timeout(monkeypatch, seed):
    draw = random.Random(seed)
    slots = draw.choice([1, 1, 2, 4, 8, 24])
    usual = draw.uniform(0.1, 0.65) * TIMEOUT * min(slots, 16) / 16
    times, _ = simulated(monkeypatch, slots, lambda: usual * draw.uniform(0.7, 1.3))
    assert max(times) < TIMEOUT


@pytest.mark.parametrize("quick_calls", [45, 60, 400])
def test_no_call_times_out_where_slow_ones_follow_quick_ones(monkeypatch, quick_calls):
    seconds = chain([0.01] * quick_calls, repeat(3.5))  # Sixteen of those take 56 s.
    times, limits = simulated(monkeypatch, 1, lambda: next(seconds))
    assert (len(times), max(limits)) == (1500, 32)


def test_a_call_that_hangs_still_times_out(monkeypatch):
    seconds = chain([1] * 500, [TIMEOUT + 2], repeat(1))
    with pytest.raises(TimeoutError):
        simulated(monkeypatch, 1000, lambda: next(seconds))


def test_all_models_of_a_service_share_its_limit(project, server):
    judge = f'[judge]\nprovider = "openai"\nname = "other"\nbase_url = "{server.url}"'
    project.suite(case("a"), judge)
    engine = Engine(project.load()[0], CallPolicy(), CallControl(), Share(), finds_limits=True)
    of_model, of_judge = (one.live.throttle.limit for one in engine.runtime.callers.values())
    assert of_model is of_judge is not None


@pytest.mark.parametrize(("allowed", "settles_at"), [(10, 16), (40, 32), (100, 64)])
def test_a_refusal_halves_it_for_good(monkeypatch, allowed, settles_at):
    _, limits = simulated(monkeypatch, 1000, lambda: 0.5, refuses_above=allowed)
    assert set(limits[700:]) == {settles_at}


def test_a_cancelled_wait_loses_no_place():
    async def run():
        places = Places(lambda: 1)
        async with places:
            early, late = (asyncio.create_task(places.__aenter__()) for _ in range(2))
            await asyncio.sleep(0)
            early.cancel()
        late.cancel()  # It has just been given the place.
        await asyncio.wait([early, late])
        return places.taken

    assert asyncio.run(run()) == 0


@pytest.mark.parametrize(
    ("settings", "finds"),
    [
        ("", True),
        ("run.concurrency = 16", False),
        ("run.max_cost = 1.0", False),
        ("gate.max.p90 = 900", False),
        ("gate.max_increase.meanTime = 0.2", False),
        ('assert = [{ type = "latency", threshold = 900 }]', False),
        ('assert = [{ type = "python", value = "own:check" }]', False),
        ('agent.run_tool = "own:check"', False),
    ],
)
def test_it_is_looked_for_only_where_that_harms_nothing(project, settings, finds):
    project.write("cases/own.py", "def check(*arguments): return True")
    project.suite(case("a"), settings)
    assert GatedSuite(project.load()[0], GateOptions()).finds_limits == finds


def test_a_call_that_has_timed_out_is_timed_at_once_the_next_time(project, server, monkeypatch):
    queued = []
    timeout = ServiceLimit.timeout
    monkeypatch.setattr(ServiceLimit, "timeout", lambda *given: queued.append(1) or timeout(*given))
    server.delay = 5
    model = (
        f'provider = "openai"\nname = "m"\nbase_url = "{server.url}"\ntimeout = 0.2\nretries = 1'
    )
    project.suite(case("a"), model=model)
    engine = Engine(project.load()[0], CallPolicy(), CallControl(), Share(), finds_limits=True)

    async def run():
        record = await engine.run(read_contents(engine.suite).entries[0].task)
        await engine.close()
        return record

    assert "(tries: 2)" in asyncio.run(run()).error.message
    assert len(queued) == 1
