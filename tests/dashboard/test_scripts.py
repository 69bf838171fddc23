"""These tests check the pages' modules as text, without a browser."""

import re
import shutil
import subprocess
from graphlib import CycleError

import pytest

from pytest_genesis_eval._dashboard import page as page_module
from pytest_genesis_eval._dashboard.page import STATIC, linked_script, modules_of

MODULES = modules_of("report.js") | modules_of("dashboard/main.js")
EXPORTS = {(path, name) for path, module in MODULES.items() for name in module.exports}
# These errors of TypeScript's are about syntax, or about a name that is unknown, unused, declared
# twice, or assigned to though it is imported. The others are about types.
NAME_ERROR = re.compile(
    r"^.*error TS(?:1\d{3}|2300|2304|2305|2440|2451|2459|2552|2632|6133|6192|18004):.*",
    re.MULTILINE,
)

needs_tsc = pytest.mark.skipif(not shutil.which("tsc"), reason="tsc is not installed")


def name_errors(folder, *files):
    options = "--noEmit --allowJs --checkJs --noUnusedLocals --strict false --pretty false"
    command = ["tsc", *options.split(), "--moduleDetection", "force", "--target", "esnext", *files]
    return NAME_ERROR.findall(
        subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    )


def test_each_file_is_in_a_page():
    assert set(MODULES) == {path.relative_to(STATIC).as_posix() for path in STATIC.rglob("*.js")}


def test_all_that_is_imported_is_exported_and_nothing_else():
    assert {
        (source, name)
        for module in MODULES.values()
        for source, names in module.imports.items()
        for name in names
    } == EXPORTS


def test_the_modules_keep_to_the_forms_that_can_be_linked():
    for path, module in MODULES.items():
        assert not re.search(r"^(import|export)\b", module.code, re.MULTILINE), path


def test_the_report_holds_nothing_of_the_dashboard():
    assert [path for path in modules_of("report.js") if path.startswith("dashboard/")] == []


@needs_tsc
def test_no_import_is_missing_or_unused(tmp_path):
    shutil.copytree(STATIC, tmp_path, dirs_exist_ok=True)
    assert name_errors(tmp_path, *MODULES) == []


@needs_tsc
def test_a_missing_import_of_any_export_would_show(tmp_path):
    """It would not if an export had the name of one of the browser's globals, such as `open`."""
    names = {name for _, name in EXPORTS}
    (tmp_path / "forgetful.js").write_text("\n".join(f"{name};" for name in names))
    assert len(name_errors(tmp_path, "forgetful.js")) == len(names)


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_each_module_runs_once_after_its_imports_in_its_own_scope(tmp_path, monkeypatch):
    monkeypatch.setattr(page_module, "STATIC", tmp_path)
    (tmp_path / "parts").mkdir()
    files = {
        "main.js": 'import { b } from "./parts/b.js";\nimport {\n  a,\n} from "./a.js";\n'
        'const own = "main";\nconsole.log(own, a(), b);',
        "parts/b.js": 'import { a } from "../a.js";\nexport const b = a();',
        "a.js": "let own = 0;\nexport function a() { return ++own; }",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    printed = subprocess.check_output(["node"], input=linked_script("main.js"), text=True)
    assert printed == "main 2 1\n"


def test_a_circle_of_imports_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(page_module, "STATIC", tmp_path)
    (tmp_path / "a.js").write_text('import { b } from "./b.js";\nexport const a = 1;')
    (tmp_path / "b.js").write_text('import { a } from "./a.js";\nexport const b = 2;')
    with pytest.raises(CycleError):
        linked_script("a.js")
