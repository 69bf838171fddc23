"""Links the ES modules in `static/` into the one script of a page.

A page that is opened from disk may import no file, and a policy that allows one script by its hash
is the strictest that there is. So each module becomes a function of its own here, which takes its
imports and returns its exports. The modules keep to two forms:

    import { first, second } from "./other.js";
    export function name() {}       (or `async function`, `const` or `class`)
"""

import posixpath
import re
from graphlib import TopologicalSorter
from pathlib import Path
from typing import NamedTuple

STATIC = Path(__file__).with_name("static")

_IMPORT = re.compile(r'^import \{([\w\s,]+)\} from "(\.[^"]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async function|function|const|class) (\w+))", re.MULTILINE)


class Module(NamedTuple):
    """This is one JavaScript file, taken apart."""

    imports: dict[str, list[str]]
    """The names that it imports stand by their module's path in `static/`."""
    exports: list[str]
    code: str
    """This is its text without the imports and the word `export`."""


def read_module(path: str) -> Module:
    """Reads the module at this path in `static/`."""
    text = (STATIC / path).read_text("utf-8")
    imports: dict[str, list[str]] = {}
    for names, relative_path in _IMPORT.findall(text):
        source = posixpath.normpath(posixpath.join(posixpath.dirname(path), relative_path))
        imports.setdefault(source, []).extend(re.findall(r"\w+", names))
    exports = [name for _, name in _EXPORT.findall(text)]
    return Module(imports, exports, code=_EXPORT.sub(r"\1", _IMPORT.sub("", text)))


def modules_of(entry: str) -> dict[str, Module]:
    """Reads a module and all that it needs, each after its imports. A circle raises CycleError."""
    modules: dict[str, Module] = {}
    unread = {entry}
    while unread:
        path = unread.pop()
        modules[path] = read_module(path)
        unread |= modules[path].imports.keys() - modules.keys()
    order = TopologicalSorter({path: modules[path].imports for path in sorted(modules)})
    return {path: modules[path] for path in order.static_order()}


def linked_script(entry: str) -> str:
    """Gives a script that runs this module and all that it needs, each in a scope of its own."""
    lines = ['"use strict";', "const exportsOf = {};"]
    for path, module in modules_of(entry).items():
        lines.append(f'exportsOf["{path}"] = (() => {{')
        for source, names in module.imports.items():
            lines.append(f'const {{ {", ".join(names)} }} = exportsOf["{source}"];')
        lines += [module.code, f"return {{ {', '.join(module.exports)} }};", "})();"]
    return "\n".join(lines)
