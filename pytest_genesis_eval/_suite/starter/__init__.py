"""The files that `genesis-eval init` writes."""

import shlex
from pathlib import Path

_FILES = Path(__file__).with_name("files")
# For each provider: its lines of `[model]`, and the variables that it reads.
PROVIDERS = {
    "echo": ('provider = "echo"  # no model: it answers with the prompt', ()),
    "openai": ('provider = "openai"\nname = "gpt-5.4-mini"', ("OPENAI_API_KEY",)),
    "anthropic": ('provider = "anthropic"\nname = "claude-sonnet-4-5"', ("ANTHROPIC_API_KEY",)),
    "dify": ('provider = "dify"', ("DIFY_API_URL", "DIFY_API_KEY", "DIFY_WORKFLOW_ID")),
    "local": ('provider = "local"\nname = "HuggingFaceTB/SmolLM2-360M-Instruct"', ()),
}
_STAND_IN = (
    'provider = "python"  # no model yet\ntarget = "stand_in:edit"\ndepends_on = ["stand_in.py"]'
)


def _read(name: str) -> str:
    return (_FILES / name).read_text("utf-8")


def suite_files(provider: str, preset: str | None) -> dict[str, str]:
    kind, role = ("page", "system") if preset else ("text", "user")
    files, model = {"cases.yaml": _read(f"{kind}/cases.yaml")}, PROVIDERS[provider][0]
    tables = [f'preset = "{preset}"'] if preset else []
    if provider != "dify":  # whose app has the prompt
        files[f"{role}.md"] = _read(f"{kind}/{role}.md")
        tables.append(f'[prompt]\n{role} = "{role}.md"')
    if preset and provider == "echo":
        files["stand_in.py"], model = _read("page/stand_in.py.txt"), _STAND_IN
    return files | {"genesis.toml": "\n\n".join([*tables, f"[model]\n{model}"]) + "\n"}


def workflow(provider: str, suite: str) -> str:
    own = "          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}\n"
    secrets = "".join(own.replace("OPENAI_API_KEY", name) for name in PROVIDERS[provider][1])
    text = _read("workflow.yml").replace("pytest cases ", f"pytest {shlex.quote(suite)} ")
    return text.replace(own, secrets or f"          # {own.strip()}\n")
