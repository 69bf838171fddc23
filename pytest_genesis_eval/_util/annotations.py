"""Takes out of a syntax tree the type annotations that do nothing when the code runs."""

import ast
import re

# These libraries validate by annotations, so in their classes and functions a type is a rule.
_VALIDATORS = re.compile(r"\b(pydantic|msgspec|typeguard|beartype|cattrs)\b")
_READS_ANNOTATIONS = re.compile(r"validate|register|typechecked|beartype")


def without_annotations(tree: ast.Module) -> ast.Module:
    """Changes the tree in place, and returns it."""
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    validates = any(_VALIDATORS.search(ast.unparse(node)) for node in imports)
    _Stripper(validates=validates).visit(tree)
    return tree


class _Stripper(ast.NodeTransformer):
    def __init__(self, *, validates: bool) -> None:
        self._validates = validates

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        if not any(_READS_ANNOTATIONS.search(ast.unparse(one)) for one in node.decorator_list):
            node.returns = None
            for argument in ast.walk(node.args):
                if isinstance(argument, ast.arg):
                    argument.annotation = None
        return self.generic_visit(node)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        # A base class may be a model, whichever file imports the library.
        has_a_base = any("NamedTuple" not in ast.unparse(base) for base in node.bases)
        body = []
        for member in node.body:
            if not isinstance(member, ast.AnnAssign):
                member = self.visit(member)
            elif not (self._validates or has_a_base):
                member.annotation = ast.Constant(None)  # It is still a field.
            body.append(member)
        node.body = body
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        if node.value is None:
            return None
        return ast.copy_location(ast.Assign([node.target], node.value), node)
