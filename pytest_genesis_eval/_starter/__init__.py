"""Puts together the files that `genesis-eval init` writes."""

import json
import shlex
from os.path import lexists
from pathlib import Path
from typing import NamedTuple

from .._util.errors import InputError
from .._util.files import path_from
from .._util.formats import check_code_name
from .._util.processes import words_of

UPDATE_LABEL = "update-baseline"
"""This label on a pull request asks the jobs to draw its baseline."""
_FILES = Path(__file__).with_name("files")
_SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".py", ".rb", ".php", ".sh")


class StarterProvider(NamedTuple):
    """How a new suite is set up for one provider."""

    model_lines: str
    """The lines of the `[model]` table."""
    variables: tuple[str, ...] = ()
    """The environment variables that the provider reads."""


PROVIDERS = {
    "echo": StarterProvider('provider = "echo"  # no model: it answers with the prompt'),
    "openai": StarterProvider(
        'provider = "openai"\nname = "gpt-5.4-mini"\n'
        'api = "responses"  # "chat" for a server that has only chat completions',
        ("OPENAI_API_KEY",),
    ),
    "anthropic": StarterProvider(
        'provider = "anthropic"\nname = "claude-sonnet-5-6"\n'
        "params = { max_tokens = 16000 }  # thinking counts towards it",
        ("ANTHROPIC_API_KEY",),
    ),
    "dify": StarterProvider(
        'provider = "dify"', ("DIFY_API_URL", "DIFY_API_KEY", "DIFY_WORKFLOW_ID")
    ),
    "local": StarterProvider('provider = "local"\nname = "HuggingFaceTB/SmolLM2-360M-Instruct"'),
}
_GATE_TABLE = (
    "[gate]\nratchet = true  # a known failure that now passes must go into the baseline\n"
    'behaviour = "block"  # a change in the answers that no check sees blocks too'
)
_STAND_IN_MODEL_LINES = (
    'provider = "python"  # no model yet\ntarget = "stand_in:edit"\ndepends_on = ["stand_in.py"]'
)


def starter_file(name: str) -> str:
    """Return the text of one of the files that ship with the package."""
    return (_FILES / name).read_text("utf-8")


def suite_files(provider: str, preset: str | None) -> dict[str, str]:
    """Return the text of each file of a new suite, by its name in the suite's folder."""
    settings_sections = []
    if preset:
        example = "page"
        role = "system"
        settings_sections.append(f'preset = "{preset}"')
    else:
        example = "text"
        role = "user"
    files = {"cases.yaml": starter_file(f"{example}/cases.yaml")}

    if provider != "dify":  # a Dify app holds its own prompt
        files[f"{role}.md"] = starter_file(f"{example}/{role}.md")
        settings_sections.append(f'[prompt]\n{role} = "{role}.md"')

    if preset and provider == "echo":  # an echo of the prompt is not a page
        files["stand_in.py"] = starter_file("page/stand_in.py.txt")
        model_lines = _STAND_IN_MODEL_LINES
    else:
        model_lines = PROVIDERS[provider].model_lines
    settings_sections.append(f"[model]\n{model_lines}")
    settings_sections.append(_GATE_TABLE)

    files["genesis.toml"] = "\n\n".join(settings_sections) + "\n"
    return files


def app_files(target: str) -> dict[str, str]:
    """Return the files of a new suite that tests this function, or raise an InputError."""
    try:
        check_code_name(target)
    except ValueError as error:
        raise InputError(f"--app: {error}") from None
    return _application_files(f'provider = "python"\ntarget = "{target}"')


def command_files(command: str, folder: Path) -> dict[str, str]:
    """Return the files of a new suite in `folder` for a command that was typed outside it."""
    try:
        line = shlex.join(_seen_from(folder, word) for word in words_of(command))
    except ValueError as error:
        raise InputError(f"--command: {error}") from None
    quoted = json.dumps(line, ensure_ascii=False)
    return _application_files(f'provider = "command"\ncommand = {quoted}  # runs in this folder')


def _seen_from(folder: Path, word: str) -> str:
    """Rewrite a word that is a path, or a flag's path as in `--env-file=.env`."""
    flag, equals, name = word.partition("=") if word.startswith("-") else ("", "", word)
    path = Path(name)
    is_yet_to_be_written = path.suffix in _SCRIPTS and not lexists(folder / path)
    # A bare word, as in `npm run agent`, is no path even if a folder has that name.
    is_a_path = ("." in name or "/" in name) and (lexists(path) or is_yet_to_be_written)
    if not is_a_path or path.is_absolute():
        return word
    way = path_from(folder, path)
    return flag + equals + (way if way.startswith("..") else f"./{way}")


def _application_files(model_lines: str) -> dict[str, str]:
    settings = f"[model]\n{model_lines}\nrecord_calls = true\n\n{_GATE_TABLE}\n"
    return {"cases.yaml": starter_file("app/cases.yaml"), "genesis.toml": settings}
