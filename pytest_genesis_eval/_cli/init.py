"""`genesis-eval init` writes a small suite to start from."""

import sys
import tomllib
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

from .._starter import PROVIDERS, app_files, command_files, suite_files
from .._starter.ci_jobs import Service, ci_files, needs_of
from .._suite.layout import SETTINGS_FILE, has_root_file, suites_below
from .._suite.settings_file import read_settings
from .._util.errors import InputError, suggest
from .._util.files import read_text, write_new_files

_DEFAULT_PROVIDER = "echo"


def run(options: Namespace) -> int:
    """Writes the starter files, says what to do next, and gives the exit status."""
    application = {}
    if options.app is not None:
        application = app_files(options.app)
    elif options.command_line is not None:
        application = command_files(options.command_line, options.folder)
    if application and (options.provider or options.preset):
        flag = "--app" if options.app else "--command"
        raise InputError(f"{flag} tests your application, so it takes no --provider or --preset.")
    folder = options.folder.as_posix()
    services: list[Service] = [name for name in get_args(Service) if getattr(options, name)]

    # `--github` or `--gitlab` on suites that are there already asks only for the job.
    suites = _settings_below(options.folder) if services else {}
    job_only = bool(suites)
    files: dict[str, str] = {}
    if not job_only:
        provider = "" if application else options.provider or _ask_provider()
        starter = application or suite_files(provider, options.preset)
        suites[options.folder] = tomllib.loads(starter[SETTINGS_FILE])
        for name, text in starter.items():
            files[f"{folder}/{name}"] = text
    advice: list[str] = []
    if services:
        needs = needs_of(suites)
        if options.provider:  # The suite may not name this provider yet.
            needs.add_variables(PROVIDERS[options.provider].variables)
        jobs, advice = ci_files(services, options.folder, needs)
        files |= jobs
    if not has_root_file(options.folder.absolute()):
        # Otherwise pytest's root, and so .genesis/, would move with the working folder.
        files["pytest.ini"] = "[pytest]\n"
    write_new_files(Path(), files)

    print("Wrote", ", ".join(files))
    for sentence in advice:
        print(sentence)
    if job_only:
        return 0
    if options.command_line:
        command = suites[options.folder]["model"]["command"]
        print(f"Your program is started from the folder {folder}, as `{command}`.")
        print("It must read JSON with a `prompt` on its standard input, and print only its answer.")
    if application:
        print(f"Your cases go in {folder}/cases.yaml. The first run needs your application's keys.")
    else:
        _print_what_is_needed(provider, folder, files)
    print("Next:")
    print(f"  pytest {folder}")
    print(f"  pytest {folder} --genesis-update-baseline  # then commit it")
    return 0


def _settings_below(folder: Path) -> dict[Path, dict[str, Any]]:
    """Reads the settings of every suite that a job on this folder would run."""
    tables = {}
    for suite in suites_below(folder):
        read_settings(suite.absolute(), (), None)  # This says what is wrong with them.
        tables[suite] = tomllib.loads(read_text(suite / SETTINGS_FILE))
    return tables


def _ask_provider() -> str:
    """Asks which provider to use, if there is a terminal to ask in."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        return _DEFAULT_PROVIDER
    try:
        answer = input(f"Which provider ({', '.join(PROVIDERS)})? echo needs no key. [echo] ")
    except EOFError:
        answer = ""
    provider = answer.strip().lower() or _DEFAULT_PROVIDER
    if provider not in PROVIDERS:
        raise InputError(f"unknown provider {provider!r}. {suggest(provider, PROVIDERS)}")
    return provider


def _print_what_is_needed(provider: str, folder: str, written: Iterable[str]) -> None:
    prompt_files = [name for name in written if name.endswith(".md")]
    prompt_place = prompt_files[0] if prompt_files else "your Dify app"
    print(_what_provider_needs(provider, folder))
    print(f"Your prompt goes in {prompt_place}, and your cases in {folder}/cases.yaml.")


def _what_provider_needs(provider: str, folder: str) -> str:
    if provider == "echo":
        return f"It answers with no model. Name yours in [model] of {folder}/{SETTINGS_FILE}."
    if provider == "local":
        return "First install the model's libraries: the `local` extra."
    _, variables = PROVIDERS[provider]
    return f"First check [model] in {folder}/{SETTINGS_FILE}, and set {', '.join(variables)}."
