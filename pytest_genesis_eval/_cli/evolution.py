"""`genesis-eval evolution` lists proposals and rules, and takes a person's decisions on them."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from .._production.evolution.decisions import Evolution
from .._production.evolution.learner import Learner
from .._production.serving import Experiment
from .._production.store.database import Database
from .._production.store.kept_record import suite_of_setup
from .._production.store.ledger import ConfigChange, Overview, Proposal, Rule
from .._results.text.parts import Code, Line, ReportPart, Table
from .._suite.layout import project_root
from .._util.errors import InputError, NoMeasurement
from .._util.jsondata import shorten
from .output import show
from .suites import one_suite

_SUMMARY_LENGTH = 80


def run(options: Namespace) -> int:
    """Carries out the action, and gives the exit status. With no action, it lists."""
    root = project_root(Path.cwd())
    with closing(Database(root)) as database:
        evolution = Evolution(database, None)
        if options.action not in ("approve", "reject", "revert"):
            evolution.experiment = _served_by_checkout(root, evolution.overview())

        if options.action in ("approve", "reject"):
            _decide(evolution, options.id, approve=options.action == "approve")
        elif options.action == "revert":
            rule = evolution.revert(options.id)
            show([Line(f"reverted: {rule.summary}")])
        elif options.action == "config":
            _configure(evolution, options)
            show(_listing(evolution.overview()))
        elif options.action == "list" and options.json:
            print(evolution.overview().model_dump_json(indent=1, ensure_ascii=True))
        else:
            show(_listing(evolution.overview()))
    return 0


def _served_by_checkout(root: Path, overview: Overview) -> Experiment | None:
    """Loads the suite that the newest fast path is of, to see which rules still apply to it."""
    setups = [proposal.payload.get("setup") for proposal in overview.proposals]
    names = [suite_of_setup(setup) for setup in setups if setup]
    if overview.proposals:
        with suppress(InputError, NoMeasurement):  # the store can be read without its suite
            return Experiment(one_suite(root / (names[0] if names else "cases")))
    return None


def _decide(evolution: Evolution, proposal_id: str, *, approve: bool) -> None:
    proposal = evolution.decide(proposal_id, approve=approve)
    show([Line(f"{proposal.status}: {proposal.summary}")])
    if approve and "diff" in proposal.payload:
        show([Line("Nothing applies this but a commit of yours:"), Code(proposal.payload["diff"])])


def _configure(evolution: Evolution, options: Namespace) -> None:
    """Changes what the flags give, and leaves the rest as it is."""
    if not options.mode and not options.auto_apply:
        return
    auto_apply = None
    if options.auto_apply:
        auto_apply = options.auto_apply == "on"
    change = ConfigChange(mode=options.mode, auto_apply_low_risk_rules=auto_apply)
    with closing(Learner(evolution)) as learner:
        _, message = learner.configure(change)
    if message:
        show([Line(message)])


def _listing(overview: Overview) -> Iterator[ReportPart]:
    auto_apply = "on" if overview.config.auto_apply_low_risk_rules else "off"
    yield Line(f"Mode: {overview.config.mode}. Auto-apply: {auto_apply}.")
    yield _table("proposal", overview.proposals)
    yield _table("rule", overview.rules)


def _table(noun: str, items: Sequence[Proposal | Rule]) -> ReportPart:
    if not items:
        return Line(f"No {noun} yet.")
    rows = [
        [
            item.id,
            item.proposal_type,
            item.status,
            shorten(item.summary, _SUMMARY_LENGTH),
            item.reason or "",
        ]
        for item in items
    ]
    return Table([noun, "type", "status", "what", "note"], rows)
