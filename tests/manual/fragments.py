"""Checks the blocks that hold data, in this process."""

import ast
import shutil
import subprocess
import tomllib
from pathlib import Path

from pytest_genesis_eval._suite.case import Case, Dataset
from pytest_genesis_eval._suite.readers.yaml_file import read_yaml_documents
from pytest_genesis_eval._suite.settings import Settings
from pytest_genesis_eval._util.formats import validated
from pytest_genesis_eval._util.jsondata import parse


def check_settings(text):
    Settings.model_validate({"model": {"provider": "local", "name": "m"}} | tomllib.loads(text))


def _check_cases(data, *, untyped):
    if isinstance(data, dict) and "cases" in data:
        validated(Dataset, data, "", untyped=untyped)
        return
    for case in data if isinstance(data, list) else [data]:
        validated(Case, case, "", untyped=untyped)


def check_json(text):
    _check_cases(parse(text), untyped=False)


def check_yaml(text):
    documents = read_yaml_documents(text, Path("block.yaml"))
    if "runs-on:" in text:
        _check_workflow(text)
        return
    for data, _ in documents:
        _check_cases(data, untyped=True)


def _check_workflow(text):
    if shutil.which("actionlint"):  # .ci/run installs it.
        linted = subprocess.run(["actionlint", "-"], input=text, capture_output=True, text=True)
        assert linted.returncode == 0, linted.stdout


def check_file(name, text):
    """Checks what can be told of a file by its name, in case no command reads it."""
    path = Path(name)
    if path.name == "genesis.toml":
        check_settings(text)
    elif path.suffix == ".json":
        parse(text)
    elif path.suffix == ".py":
        ast.parse(text)
    elif "runs-on:" in text:
        _check_workflow(text)
    elif path.suffix in (".yaml", ".yml"):
        read_yaml_documents(text, path)


CHECKS = {"toml": check_settings, "json": check_json, "yaml": check_yaml}
