"""`genesis-eval evolution` lists proposals and rules, and takes a person's decisions on them."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from .._production.evolution.engine import Evolution
from .._production.store.database import Database
from .._production.store.evolution_rows import ConfigChange, Overview, Proposal, Rule
from .._results.text.parts import Code, Line, ReportPart, Table
from .._suite.layout import project_root
from .._util.jsondata import shorten
from .output import show

_SUMMARY_LENGTH = 80


def run(options: Namespace) -> int:
    """Carries out the action, and gives the exit status. With no action, it lists."""
    with closing(Database(project_root(Path.cwd()))) as database:
        evolution = Evolution(database, None)
        if options.action == "approve":
            _decide(evolution, options.id, approve=True)
        elif options.action == "reject":
            _decide(evolution, options.id, approve=False)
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
    evolution.configure(ConfigChange(mode=options.mode, auto_apply_low_risk_rules=auto_apply))


def _listing(overview: Overview) -> Iterator[ReportPart]:
    auto_apply = "on" if overview.config.auto_apply_low_risk_rules else "off"
    yield Line(f"Mode: {overview.config.mode}. Auto-apply: {auto_apply}.")
    yield _table("proposal", overview.proposals)
    yield _table("rule", overview.rules)


def _table(noun: str, items: Sequence[Proposal | Rule]) -> ReportPart:
    if not items:
        return Line(f"No {noun} yet.")
    rows = [
        [item.id, item.proposal_type, item.status, shorten(item.summary, _SUMMARY_LENGTH)]
        for item in items
    ]
    return Table([noun, "type", "status", "what"], rows)
