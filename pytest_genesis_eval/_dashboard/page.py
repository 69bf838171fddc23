"""This module puts scripts and styles into one page, whose policy lets nothing else run."""

import base64
import hashlib
import json
from pathlib import Path

from pydantic_core import from_json

from .._gate.baseline import CUT_ANSWER_LENGTHS
from .._records.metrics import MACRO_F1, METRICS, Metric, metric_named
from .._results.artifact import Artifact
from .._results.repeats import Repeats, put_back
from .outline import outline
from .search import SEARCHED_PLACES

STATIC = Path(__file__).with_name("static")
_STYLES = ("style.css", "runs.css")

# A page's scripts are joined in the order given here, and share one scope.
_SHARED_SCRIPTS = (
    "shared/dom.js",
    "shared/place.js",
    "shared/actions.js",
    "shared/addresses.js",
    "shared/formats.js",
    "shared/repeats.js",
    "shared/widgets.js",
    "shared/metrics.js",
    "shared/charts.js",
    "shared/json.js",
    "shared/diff.js",
    "shared/answer-diff.js",
    "shared/floors.js",
    "shared/sample.js",
    "shared/statistics.js",
    "shared/history.js",
    "shared/case-list.js",
    "shared/gate.js",
    "shared/variants.js",
    "shared/labels.js",
    "shared/run.js",
    "shared/case.js",
)
_DASHBOARD_SCRIPTS = (
    *_SHARED_SCRIPTS,
    "genesis-client.js",
    "dashboard/api.js",
    "dashboard/parts.js",
    "dashboard/experiments.js",
    "dashboard/overview.js",
    "dashboard/runs.js",
    "dashboard/record-filters.js",
    "dashboard/records.js",
    "dashboard/promotion.js",
    "dashboard/record.js",
    "dashboard/compare.js",
    "dashboard/labels.js",
    "dashboard/unsaved-labels.js",
    "dashboard/score-form.js",
    "dashboard/review-desk.js",
    "dashboard/annotate.js",
    "dashboard/draft.js",
    "dashboard/playground.js",
    "dashboard/proposal.js",
    "dashboard/evolution.js",
    "dashboard/navigation.js",
    "dashboard/sign-in.js",  # It guards the views that are registered above it.
    "router.js",
)
_REPORT_SCRIPTS = (*_SHARED_SCRIPTS, "report.js", "router.js")


def dashboard_page() -> str:
    """Return the dashboard's HTML, which holds no data and asks its own server for it."""
    return _page(_DASHBOARD_SCRIPTS, may_connect_to="'self'")


def report_page(artifact: Artifact) -> str:
    """Return the one-file report's HTML, which holds the whole run and connects to nothing."""
    run_json = Repeats(artifact).compact_json()
    run = from_json(run_json)
    put_back(run)
    data = f"[{_embedded_json(outline(run))},{_embeddable(run_json)}]"
    data_element = f'<script type="application/json" id="data">{data}</script>'
    return _page(_REPORT_SCRIPTS, may_connect_to="'none'", data_element=data_element)


def _page(script_names: tuple[str, ...], *, may_connect_to: str, data_element: str = "") -> str:
    script = _joined_script(script_names)
    style = "\n".join((STATIC / name).read_text("utf-8") for name in _STYLES)
    policy = _security_policy(script, style, may_connect_to)
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<meta name="referrer" content="no-referrer"><link rel="icon" href="data:,">'
        f"<title>genesis-eval</title><style>{style}</style></head>"
        f'<body><nav aria-label="Pages"></nav><main tabindex="-1"></main>{data_element}'
        f"<script>{script}</script></body></html>\n"
    )


def _joined_script(script_names: tuple[str, ...]) -> str:
    sources = [(STATIC / name).read_text("utf-8") for name in script_names]
    return "\n".join(['"use strict";', _metric_constants(), _run_constants(), *sources])


def _metric_constants() -> str:
    """Return the JavaScript constants from which `shared/metrics.js` learns the metrics."""
    built_in = [_metric_json(metric) for metric in (*METRICS.values(), MACRO_F1)]
    # Metrics that assertions name differ only in their names, so one blank record serves all.
    named = _metric_json(metric_named(""))
    return (
        f"const BUILT_IN_METRICS = {_embedded_json(built_in)};\n"
        f"const BLANK_NAMED_METRIC = {_embedded_json(named)};\n"
    )


def _run_constants() -> str:
    """Return the JavaScript constants that say how to read a run's cases."""
    return (
        f"const CUT_ANSWER_LENGTHS = {_embedded_json(CUT_ANSWER_LENGTHS)};\n"
        f"const SEARCHED_PLACES = {_embedded_json(SEARCHED_PLACES)};\n"
    )


def _metric_json(metric: Metric) -> dict[str, object]:
    return {
        "name": metric.name,
        "title": metric.title,
        "unit": metric.unit,
        "higherIsBetter": metric.higher_is_better,
        "summary": metric.summary,
        "tile": metric.tile,
        "trend": metric.trend,
    }


def _embedded_json(data: object) -> str:
    """Return JSON that is safe inside a script element."""
    return _embeddable(json.dumps(data, ensure_ascii=False))


def _embeddable(json_text: str) -> str:
    """Return the same JSON without any `<`, so that nothing a model wrote can end the element."""
    return json_text.replace("<", "\\u003c")


def _security_policy(script: str, style: str, may_connect_to: str) -> str:
    directives = [
        "default-src 'none'",
        f"script-src {_hash_source(script)}",
        f"style-src {_hash_source(style)}",
        f"connect-src {may_connect_to}",
        # Images and videos are only ever added by a click.
        "img-src http: https: data:",
        "media-src http: https:",
        "base-uri 'none'",
        "form-action 'none'",
    ]
    return "; ".join(directives)


def _hash_source(text: str) -> str:
    """Return the expression by which a policy allows exactly this inline script or style."""
    digest = hashlib.sha256(text.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"
