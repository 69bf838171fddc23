"""Puts the scripts and the styles into one page, whose policy allows nothing else to run."""

import base64
import hashlib
import json
from pathlib import Path

from ..artifact import Artifact
from .outline import outline

STATIC = Path(__file__).with_name("static")
# They share one scope, in this order.
_SHARED = ("dom", "charts", "json", "floors", "record", "metrics", "run")
_SERVED = (
    "genesis-client",
    "overview",
    "records",
    "compare",
    "annotate",
    "playground",
    "evolution",
    "served",
)


def _allowed(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _page(scripts: tuple[str, ...], connect: str, data: str = "") -> str:
    script = "\n".join((STATIC / f"{name}.js").read_text("utf-8") for name in (*scripts, "router"))
    script, style = f'"use strict";\n{script}', (STATIC / "style.css").read_text("utf-8")
    # Images and videos are only ever added by a click.
    policy = (
        f"default-src 'none'; script-src {_allowed(script)}; style-src {_allowed(style)}; "
        f"connect-src {connect}; img-src http: https: data:; media-src http: https:; "
        "base-uri 'none'; form-action 'none'"
    )
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<meta name="referrer" content="no-referrer"><link rel="icon" href="data:,">'
        f"<title>genesis-eval</title><style>{style}</style></head>"
        f'<body><nav aria-label="Pages"></nav><main tabindex="-1"></main>{data}'
        f"<script>{script}</script></body></html>\n"
    )


def dashboard_page() -> str:
    return _page((*_SHARED, *_SERVED), "'self'")


def report_page(artifact: Artifact) -> str:
    run = artifact.model_dump(mode="json")
    # With no `<`, nothing that a model wrote can end the element.
    text = json.dumps([outline(run), run], ensure_ascii=False).replace("<", "\\u003c")
    return _page(
        (*_SHARED, "report"), "'none'", f'<script type="application/json" id="data">{text}</script>'
    )
