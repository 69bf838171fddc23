"""`genesis-eval evolution`."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from .._production.evolution.engine import Evolution
from .._production.store.database import Database
from .._production.store.evolution_rows import ConfigChange, Overview
from .._results.text.parts import Code, Line, ReportPart, Table
from .._suite.layout import project_root
from .._util.jsondata import shorten
from .output import show


def _listing(overview: Overview) -> Iterator[ReportPart]:
    config = overview.config
    yield Line(
        f"Mode: {config.mode}. Auto-apply: {'on' if config.auto_apply_low_risk_rules else 'off'}."
    )
    for title, items in (("proposal", overview.proposals), ("rule", overview.rules)):
        rows = [
            [item.id, item.proposal_type, item.status, shorten(item.summary, 80)] for item in items
        ]
        yield Table([title, "type", "status", "what"], rows) if rows else Line(f"No {title} yet.")


def run(options: Namespace) -> int:
    with closing(Database(project_root(Path.cwd()))) as database:
        evolution, action = Evolution(database, None), options.action
        if action in ("approve", "reject"):
            proposal = evolution.decide(options.id, approve=action == "approve")
            show([Line(f"{proposal.status}: {proposal.summary}")])
            if action == "approve" and "diff" in proposal.payload:
                show(
                    [
                        Line("Nothing applies this but a commit of yours:"),
                        Code(proposal.payload["diff"]),
                    ]
                )
        elif action == "revert":
            show([Line(f"reverted: {evolution.revert(options.id).summary}")])
        elif action == "list" and options.json:
            print(evolution.overview().model_dump_json(indent=1, ensure_ascii=True))
        else:
            if action == "config" and (options.mode or options.auto_apply):
                flag = options.auto_apply == "on" if options.auto_apply else None
                evolution.configure(ConfigChange(mode=options.mode, auto_apply_low_risk_rules=flag))
            show(_listing(evolution.overview()))
    return 0
