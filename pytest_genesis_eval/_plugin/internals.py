"""Holds every use of what pytest and xdist do not document, but for `scheduling.py`.

When a new release of either breaks the plugin, look here first. All of it must work from pytest
8.4.0 and xdist 3.6.1 on. The controller of every xdist run imports this, so it stays light.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import pytest
from _pytest.runner import call_and_report
from _pytest.skipping import evaluate_xfail_marks

from .messages import ToController, ToWorker

if TYPE_CHECKING:
    from .._results.artifact import CaseResult

FunctionT = TypeVar("FunctionT", bound=pytest.Function)

WorkerNode: TypeAlias = Any
"""This is xdist's handle on one worker. Other modules only pass it on."""


# pytest's options and built-in plugins

_VERY_QUIET = -2  # as -qq sets it
_OPTIONS_THAT_ONLY_SHOW = ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test")


def only_shows_tests(config: pytest.Config) -> bool:
    """Says whether a flag such as `--collect-only` or `--setup-plan` keeps tests from running."""
    return any(config.getoption(name, False) for name in _OPTIONS_THAT_ONLY_SHOW)


def show_progress(config: pytest.Config, line: str) -> None:
    """Writes a line of progress among pytest's dots, unless the run is very quiet."""
    writer = config.pluginmanager.get_plugin("terminalreporter")
    if writer and config.get_verbosity() > _VERY_QUIET:
        writer.write(f"\ngenesis: {line} ", flush=True, light=True)


def capture_suspended(config: pytest.Config) -> AbstractContextManager[None]:
    """Lets output reach the terminal inside the block, though a test is running."""
    capture = config.pluginmanager.get_plugin("capturemanager")
    if capture is None:
        return nullcontext()
    suspended: AbstractContextManager[None] = capture.global_and_fixture_disabled()
    return suspended


def spare_earlier_outputs(config: pytest.Config) -> None:
    """Undoes `--junitxml` and `--basetemp`, which would wipe what an earlier run left there."""
    config.option.xmlpath = None
    config.option.basetemp = None


def forget_last_failure(config: pytest.Config, node_id: str) -> None:
    """Takes a test off the list that `--lf` reruns."""
    plugin = config.pluginmanager.get_plugin("lfplugin")
    last_failed = getattr(plugin, "lastfailed", {})
    last_failed.pop(node_id, None)


# pytest's session


def failure_count(session: pytest.Session) -> int:
    """Returns how many failures pytest has counted so far, collection errors included."""
    return session.testsfailed


def ends_at_collection(session: pytest.Session) -> bool:
    """Says whether collection met an error that keeps pytest from running tests."""
    return session.testsfailed > 0 and not session.config.option.continue_on_collection_errors


def stop_session(session: pytest.Session, reason: str, *, keep_earlier: bool = False) -> None:
    """Makes pytest stop after the current test. `keep_earlier` lets an earlier reason stand."""
    if keep_earlier and session.shouldfail:
        return
    session.shouldfail = reason


def is_stopping(session: pytest.Session) -> bool:
    """Says whether pytest will stop after the current test."""
    return bool(session.shouldfail or session.shouldstop)


def exit_status(session: pytest.Session) -> int:
    """Returns the status with which pytest is about to exit."""
    return session.exitstatus


def set_exit_status(session: pytest.Session, status: int) -> None:
    """Changes pytest's exit status. It works in `pytest_sessionfinish`, and not on a worker."""
    session.exitstatus = status


# pytest's items


def new_function(
    item_class: type[FunctionT],
    parent: pytest.Collector,
    name: str,
    body: Callable[[], None],
    fixtures_like: pytest.Function | None,
) -> FunctionT:
    """Makes an item. With `fixtures_like`, it takes that item's fixtures and looks up none."""
    fixtures = getattr(fixtures_like, "_fixtureinfo", None)
    item = item_class.from_parent(parent, name=name, callobj=body, fixtureinfo=fixtures)
    item.fixturenames = list(item.fixturenames)  # a hook may add to one item's
    return item


def fixture_names(item: pytest.Function) -> tuple[str, ...]:
    """Returns the names of all the fixtures that an item runs under."""
    return tuple(item.fixturenames)


def cancel_timeout(item: pytest.Item) -> None:
    """Ends the time limit that pytest-timeout has set on an item, if it is installed."""
    cancel = getattr(item.config.hook, "pytest_timeout_cancel_timer", None)
    if cancel is not None:
        cancel(item=item)


def was_imported(collector: pytest.Collector) -> bool:
    """Says whether a module or class was really read. `--lf` passes over some without that."""
    return "_obj" in vars(collector)


def parameters(item: pytest.Function) -> list[object]:
    """Returns the values with which an item is parametrized."""
    callspec = getattr(item, "callspec", None)
    return list(callspec.params.values()) if callspec else []


def fixture_functions(item: pytest.Function) -> list[object]:
    """Returns the fixtures that an item under way has been given, and those that they override."""
    used = item._request._fixture_defs
    overridden = [
        one
        for name, last in used.items()
        if name in last.argnames
        for one in item._fixtureinfo.name2fixturedefs.get(name, ())
    ]
    # A parameter poses as a fixture, and pytest's own function is of no project.
    return [one.func for one in (*used.values(), *overridden)]


def arguments(item: pytest.Function) -> dict[str, object]:
    """Returns what pytest would call an item's function with."""
    return {name: item.funcargs[name] for name in item._fixtureinfo.argnames}


def xfail_mark_reason(item: pytest.Item) -> str | None:
    """Returns why an xfail mark applies to an item, or None if none does."""
    with suppress(pytest.fail.Exception):  # A faulty mark is reported by the item's setup.
        mark = evaluate_xfail_marks(item)
        return (mark.reason or "marked xfail") if mark else None
    return None


# pytest's phases of one test, for running it several times without reporting each


def set_up(item: Any) -> pytest.TestReport:
    """Sets up an item's fixtures. If it has run before, a method gets a new instance."""
    if not getattr(item, "_request", True):
        if vars(item).pop("_instance", None) is not None:
            item._obj = None
        item._initrequest()
    return call_and_report(item, "setup", log=False)


class _SkipsEverySetup:
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        pytest.skip()


def set_up_as_skipped(item: pytest.Item) -> None:
    """Sets up no fixture, but gives plugins the setup that they expect before each teardown."""
    skipper = _SkipsEverySetup()
    item.config.pluginmanager.register(skipper)
    try:
        set_up(item)
    finally:
        item.config.pluginmanager.unregister(skipper)


def call(item: pytest.Function) -> pytest.TestReport:
    """Calls an item's function."""
    return call_and_report(item, "call", log=False)


def tear_down(item: Any, nextitem: pytest.Item | None) -> pytest.TestReport:
    """Tears down the fixtures that `nextitem` does not need."""
    if is_stopping(item.session):
        nextitem = None
    report = call_and_report(item, "teardown", log=False, nextitem=nextitem)
    if hasattr(item, "_request"):  # Another plugin's items may have no fixtures.
        item._request = False
        item.funcargs = None
    return report


def finish_own_fixtures(item: pytest.Item) -> BaseException | None:
    """Ends an item's function fixtures ahead of its teardown, and returns what they raise."""
    state = item.session._setupstate
    ended = pytest.CallInfo.from_call(
        lambda: state.teardown_exact(item.parent),  # type: ignore[arg-type]
        "teardown",
        reraise=(pytest.exit.Exception, KeyboardInterrupt),
    )
    return ended.excinfo.value if ended.excinfo else None


def tear_down_for_rerun(item: Any) -> pytest.TestReport:
    """Runs an item's teardown, but keeps the fixtures that it shares with other tests."""
    return tear_down(item, item.parent)


# pytest's reports

_RESULT_ATTRIBUTE = "genesis"


def attach_result(report: pytest.TestReport, result: "CaseResult | str") -> None:
    """Puts a case's result, or its JSON, on a report, where xdist carries it to the controller."""
    setattr(report, _RESULT_ATTRIBUTE, result)


def detach_result(report: pytest.TestReport) -> "CaseResult | str | None":
    """Takes off a report what `attach_result` put there, and returns it."""
    result: CaseResult | str | None = vars(report).pop(_RESULT_ATTRIBUTE, None)
    return result


def is_of_lost_worker(report: pytest.TestReport) -> bool:
    """Says whether xdist made up this report, for the test during which a worker died."""
    return report.failed and report.when not in ("setup", "call", "teardown")


def skip_reason(report: pytest.TestReport) -> str | None:
    """Returns why a test was skipped, or None if it was an xfail that kept it from running."""
    if not isinstance(report.longrepr, tuple):
        return None
    _file, _line, reason = report.longrepr
    return reason.removeprefix("Skipped: ")


def xfail_reason(report: pytest.TestReport) -> str | None:
    """Returns why a test was expected to fail, which may be empty, or None if it was not."""
    if not hasattr(report, "wasxfail"):
        return None
    return report.wasxfail or ""


def turn_into_skip(report: pytest.TestReport, reason: str) -> None:
    """Makes a report show as skipped, for the hooks that have not yet seen it."""
    file, line, _name = report.location
    report.outcome = "skipped"
    report.longrepr = (file, line or 0, reason)


def turn_into_failure(report: pytest.TestReport) -> None:
    """Makes a report show as failed, even where an xfail mark has excused it."""
    report.outcome = "failed"
    vars(report).pop("wasxfail", None)


def turn_into_xfail(report: pytest.TestReport, reason: str) -> None:
    """Makes a failed report show as an expected failure."""
    report.outcome = "skipped"
    report.wasxfail = reason


def add_to_failure(report: pytest.TestReport, title: str, text: str) -> None:
    """Shows a text below a failed report's traceback."""
    add_section = getattr(report.longrepr, "addsection", None)
    if add_section is not None:
        add_section(title, text)


def has_short_message(report: pytest.TestReport) -> bool:
    """Says whether a report has a line for pytest's short summary, as an exception gives it."""
    return getattr(report.longrepr, "reprcrash", None) is not None


def short_message(report: pytest.TestReport) -> str:
    """Says in a line why a phase failed or was skipped."""
    failure: Any = report.longrepr
    if has_short_message(report):
        return str(failure.reprcrash.message).partition("\n")[0]
    return skip_reason(report) or report.longreprtext.strip().rpartition("\n")[2]


def set_short_message(report: pytest.TestReport, message: str) -> None:
    """Replaces the line that `has_short_message` has found on a report."""
    failure: Any = report.longrepr
    failure.reprcrash.message = message


def report_collection_error(config: pytest.Config, node_id: str, text: str) -> None:
    """Reports a collection error that belongs to no collector."""
    report = pytest.CollectReport(node_id, "failed", text, [])
    config.hook.pytest_collectreport(report=report)


def report_failed_test(session: pytest.Session, file: str, name: str, text: str) -> None:
    """Reports a failed test for which there is no item, so that it is counted like any other."""
    node_id = f"{file}::{name}"
    location = (file, 0, name)
    hook = session.config.hook
    session.testscollected += 1
    hook.pytest_runtest_logstart(nodeid=node_id, location=location)
    for report in (
        pytest.TestReport(node_id, location, {}, "passed", None, "setup"),
        pytest.TestReport(node_id, location, {}, "failed", text, "call"),
        pytest.TestReport(node_id, location, {}, "passed", None, "teardown"),
    ):
        hook.pytest_runtest_logreport(report=report)
    forget_last_failure(session.config, node_id)  # it is no item, so --lf could never rerun it


# xdist's workers, and a channel of our own to each

_CHANNEL_KEY = "genesis_channel"
_DIST_MODE_KEY = "genesis_dist"


def turn_off_workers(config: pytest.Config) -> None:
    """Undoes `-n`, `--dist` and `--tx`. It must come before xdist's `pytest_cmdline_main`."""
    config.option.numprocesses = 0
    config.option.dist = "no"
    config.option.distload = False
    config.option.tx = []


def is_xdist_worker(config: pytest.Config) -> bool:
    """Says whether this process is one of xdist's workers."""
    return hasattr(config, "workerinput")


class WorkerLinks:
    """Holds the controller's end of the channel to each worker."""

    def __init__(
        self, config: pytest.Config, receive: Callable[[WorkerNode, ToController], None]
    ) -> None:
        self._config = config
        self._receive = receive
        self._channels: dict[WorkerNode, Any] = {}

    def connect(self, node: WorkerNode) -> None:
        """Opens a channel to a worker that is about to start. It receives on execnet's thread."""
        channel = node.gateway.newchannel()
        self._channels[node] = channel
        node.workerinput[_CHANNEL_KEY] = channel
        # On a worker, xdist resets this option.
        node.workerinput[_DIST_MODE_KEY] = self._config.option.dist
        channel.setcallback(partial(self._receive, node))

    def after_reports(self, action: Callable[[], None]) -> None:
        """Has xdist's own loop call `action`, once it has handled all that has arrived so far."""
        session: Any = self._config.pluginmanager.get_plugin("dsession")
        session.worker_genesis = lambda action: action()
        session.queue.put(("genesis", {"action": action}))

    def send(self, node: WorkerNode, message: ToWorker) -> None:
        """Sends a message to one worker."""
        with suppress(OSError):  # the worker is gone, which xdist reports
            self._channels[node].send(message)

    def send_to_all(self, message: ToWorker) -> None:
        """Sends a message to every worker."""
        for node in self._channels:
            self.send(node, message)


class ControllerLink:
    """Holds a worker's end of its channel, and what xdist has told the worker about itself."""

    def __init__(self, worker_input: dict[str, Any]) -> None:
        self._channel = worker_input.pop(_CHANNEL_KEY)
        self.dist_mode: str = worker_input[_DIST_MODE_KEY]
        self.worker_id: str = worker_input["workerid"]
        self.worker_count: int = worker_input["workercount"]

    @property
    def worker_index(self) -> int:
        """Returns this worker's position among all, from an id such as `gw2`."""
        digits = "".join(letter for letter in self.worker_id if letter.isdigit())
        # The replacement of a lost worker gets a new number, while the count stays.
        return int(digits or 0) % self.worker_count

    def listen(self, receive: Callable[[ToWorker], None]) -> None:
        """Has `receive` called with each of the controller's messages, on execnet's thread."""
        self._channel.setcallback(receive)

    def send(self, message: ToController) -> None:
        """Sends a message to the controller."""
        self._channel.send(message)


def take_controller_link(config: pytest.Config) -> ControllerLink | None:
    """Returns a worker's link to its controller, or None in any other process. Call it once."""
    worker_input = getattr(config, "workerinput", {})
    if _CHANNEL_KEY not in worker_input:
        return None
    return ControllerLink(worker_input)
