"""`genesis-eval init`."""

import sys
from argparse import Namespace
from pathlib import Path

from .._suite.layout import has_root_file
from .._suite.starter import PROVIDERS, suite_files, workflow
from .._util.errors import InputError, suggest
from .._util.files import write_new_files

_WORKFLOW = ".github/workflows/prompts.yml"


def _ask_provider() -> str:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        return "echo"
    try:
        answer = input(f"Which provider ({', '.join(PROVIDERS)})? echo needs no key. [echo] ")
    except EOFError:
        answer = ""
    if (provider := answer.strip().lower() or "echo") not in PROVIDERS:
        raise InputError(f"unknown provider {provider!r}. {suggest(provider, PROVIDERS)}")
    return provider


def run(options: Namespace) -> int:
    provider, folder = options.provider or _ask_provider(), options.folder.as_posix()
    has_suite = options.github and (options.folder / "genesis.toml").exists()
    own = {} if has_suite else suite_files(provider, options.preset)
    files = {f"{folder}/{name}": text for name, text in own.items()}
    files |= {_WORKFLOW: workflow(provider, folder)} if options.github else {}
    if not has_root_file(options.folder.absolute()):
        # Otherwise pytest's root, and so .genesis/, would move with the working folder.
        files["pytest.ini"] = "[pytest]\n"
    write_new_files(Path(), files)
    keys = ", ".join(PROVIDERS[provider][1])
    needs = {
        "echo": f"It answers with no model. Name yours in [model] of {folder}/genesis.toml.",
        "local": "First install the model's libraries: the `local` extra.",
    }.get(provider, f"First check [model] in {folder}/genesis.toml, and set {keys}.")
    print("Wrote", ", ".join(files))
    if options.github:
        print(f"{_WORKFLOW} installs requirements.txt, and reads the keys from your secrets.")
    if own:
        prompt = next((f"{folder}/{name}" for name in own if name.endswith(".md")), "your Dify app")
        print(
            f"{needs}\nYour prompt goes in {prompt}, and your cases in {folder}/cases.yaml.\nNext:"
        )
        print(f"  pytest {folder}\n  pytest {folder} --genesis-update-baseline  # then commit it")
    return 0
