"""Runs the jobs that `init` wrote, each in a fresh clone, as GitHub and GitLab would.

The jobs' own scripts are run by bash. What the services do around them is imitated: the checkout,
the conditions, the cache and the artifacts. `pip` only checks that the file it is given exists.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from string import Template

from ruamel.yaml import YAML

from ..support.project import Project
from .forge import READING_TOKEN, TOKEN

KEY = "key-of-the-model"
_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}")
_WORD = re.compile(r"'[^']*'|&&|\|\||!(?!=)|\$?[A-Za-z_][\w.*]*")


@dataclass
class Job:
    code: int
    out: str
    artifacts: set[str]

    def __repr__(self):
        return f"exit {self.code}\n{self.out}"


def evaluate(expression, values):
    """Works out an expression of either service. A name that `values` lacks is an error."""
    operators = {"&&": " and ", "||": " or ", "!": " not "}

    def in_python(found):
        word = found[0]
        return word if word[0] == "'" else operators.get(word, f"values[{word!r}]")

    python = _WORD.sub(in_python, expression.replace('"', "'"))
    return eval(python.strip(), {"values": values})


class _Runner:
    def __init__(self, origin, forge, scratch):
        self.origin = origin
        self.forge = forge
        self.scratch = scratch
        self.caches = {}
        self.programs = scratch / "bin"
        self.programs.mkdir()
        # Extras may follow the file's name, in brackets.
        self.replace_program("pip", r'[ "$1" = install ] && [ -f "${2%\[*}" ]')

    def replace_program(self, name, script):
        (self.programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.programs / name).chmod(0o755)

    def commit_of(self, *command):
        return subprocess.check_output(["git", *command], cwd=self.origin.root, text=True).strip()

    def _check_out(self, branch, *, merged):
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        self.origin.git("clone", "--quiet", ".", str(folder))
        clone = Project(folder, self.origin.server)
        clone.git("restore", "pytest.ini")  # A new Project writes its own.
        clone.git("switch", "--quiet", "--detach", "origin/main" if merged else f"origin/{branch}")
        if merged:
            clone.git("merge", "--quiet", "--no-ff", "--no-edit", f"origin/{branch}")
        self.forge.head = self.commit_of("rev-parse", branch)
        return clone

    def _bash(self, clone, script, variables, *options):
        clone.env = variables | {
            "PATH": f"{self.programs}:{Path(sys.executable).parent}:/usr/bin:/bin",
            "PYTEST_ADDOPTS": "-pgenesis -pxdist",
            "PYTEST_XDIST_AUTO_NUM_WORKERS": "0",  # Workers would triple the time.
            "no_proxy": "*",
        }
        return clone.finish(clone.start("bash", "-e", *options, "-c", script, warm=True))

    def _restore(self, clone, path, key):
        if key in self.caches:
            shutil.copytree(self.caches[key], clone.root / path, dirs_exist_ok=True)

    def _save(self, clone, path, key):
        if (clone.root / path).exists():
            self.caches[key] = clone.root / path


class GitHub(_Runner):
    file = ".github/workflows/prompts.yml"
    runs = 0

    def run(self, branch, *, fork=False, nightly=False):
        is_request = branch != "main"
        clone = self._check_out(branch, merged=is_request)
        workflow = YAML().load(clone.root / self.file)
        event = "pull_request" if is_request else "schedule" if nightly else "push"
        assert event in workflow["on"]
        self.runs += 1
        job = Job(0, "", set())
        values = {
            "github.event_name": event,
            "github.base_ref": "main" if is_request else "",
            "github.run_id": self.runs,
            "github.run_attempt": 1,
            "github.token": READING_TOKEN if fork else TOKEN,
            "secrets.OPENAI_API_KEY": "" if fork else KEY,
            "steps.gate.outputs.status": "",
            "always": lambda: True,
            "cancelled": lambda: False,
            "success": lambda: job.code == 0,
            "failure": lambda: job.code != 0,
        }

        def filled(table):
            return {
                name: _EXPRESSION.sub(lambda found: str(evaluate(found[1], values)), str(text))
                for name, text in table.items()
            }

        shared = filled(workflow["env"])
        values |= {f"env.{name}": value for name, value in shared.items()}
        shared |= self.forge.github_variables(self.scratch / "event", for_a_request=is_request)
        shared["GITHUB_STEP_SUMMARY"] = str(self.scratch / "step-summary")
        output = self.scratch / "output"
        for step in workflow["jobs"]["gate"]["steps"]:
            if not evaluate(_EXPRESSION.sub(r"\1", step.get("if", "success()")), values):
                continue
            if "uses" in step:
                self._act(step["uses"].partition("@")[0], filled(step["with"]), clone, job)
                continue
            assert "${{" not in step["run"], "a branch's name or label would be run as code"
            output.write_text("")
            variables = shared | filled(step.get("env", {})) | {"GITHUB_OUTPUT": str(output)}
            result = self._bash(clone, step["run"], variables)
            job.out += result.out
            if not step.get("continue-on-error"):
                job.code = job.code or result.code
            for line in output.read_text().splitlines():
                name, _, value = line.partition("=")
                values[f"steps.{step['id']}.outputs.{name}"] = value
        return job

    def _act(self, action, inputs, clone, job):
        if action == "actions/checkout":
            assert inputs["fetch-depth"] == "0"
        elif action == "actions/cache/restore":
            keys = [key for key in self.caches if key.startswith(inputs["restore-keys"])]
            self._restore(clone, inputs["path"], keys[-1] if keys else None)
        elif action == "actions/cache/save":
            self._save(clone, inputs["path"], inputs["key"])
        elif action == "actions/upload-artifact":
            assert inputs["include-hidden-files"] == "True"
            job.artifacts |= {path.name for path in clone.root.glob(inputs["path"])}
        else:
            assert action == "actions/setup-python"


class GitLab(_Runner):
    file = ".gitlab/prompts.yml"

    def run(self, branch, *, fork=False, nightly=False, merged=True, **overrides):
        is_request = branch != "main"
        clone = self._check_out(branch, merged=merged and is_request)
        (included,) = YAML().load(clone.root / ".gitlab-ci.yml")["include"]
        job = YAML().load(clone.root / included["local"])["prompts"]
        assert job["variables"]["GIT_DEPTH"] == "0"
        variables = dict(job["variables"]) | {
            "CI_DEFAULT_BRANCH": "main",
            "CI_COMMIT_REF_SLUG": branch,
            "CI_COMMIT_BRANCH": "" if is_request else branch,
            "CI_PIPELINE_SOURCE": "schedule" if nightly else "push",
            "OPENAI_API_KEY": "" if fork else KEY,
            "GITLAB_TOKEN": "" if fork else TOKEN,
        }
        if is_request:
            variables |= self._request_variables(branch, merged)
        variables |= overrides
        values = {f"${name}": value for name, value in variables.items()}
        assert any(evaluate(rule["if"], values) for rule in job["rules"])

        cache = job["cache"]
        (path,) = cache["paths"]
        keys = [
            Template(key).substitute(variables) for key in [cache["key"], *cache["fallback_keys"]]
        ]
        self._restore(clone, path, next((key for key in keys if key in self.caches), None))
        result = self._bash(clone, "\n".join(job["script"]), variables, "-o", "pipefail")
        assert self._bash(clone, "\n".join(job["after_script"]), variables).code == 0
        assert cache["when"] == job["artifacts"]["when"] == "always"
        self._save(clone, path, keys[0])
        patterns = [*job["artifacts"]["paths"], job["artifacts"]["reports"]["junit"]]
        kept = {file.name for pattern in patterns for file in clone.root.glob(pattern)}
        return Job(result.code, result.out, kept)

    def _request_variables(self, branch, merged):
        variables = self.forge.gitlab_variables() | {
            "CI_PIPELINE_SOURCE": "merge_request_event",
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": self.commit_of("merge-base", "main", branch),
        }
        if merged:
            variables["CI_COMMIT_SHA"] = "0" * 40
            variables["CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"] = self.forge.head
            variables["CI_MERGE_REQUEST_TARGET_BRANCH_SHA"] = self.commit_of("rev-parse", "main")
        return variables
