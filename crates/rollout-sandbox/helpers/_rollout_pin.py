"""Compiles a script so that its own assignments to some global names have no effect on them."""

from __future__ import annotations

import ast
import opcode
from types import CodeType
from typing import Any

# Assignments are sent here instead. No script can spell this name.
SINK = "<ignored>"
BINDING = [
    opcode.opmap[name] for name in ("STORE_NAME", "STORE_GLOBAL", "DELETE_NAME", "DELETE_GLOBAL")
]
PATH_CALLS = ("Path", "resolve", "absolute", "with_name", "with_suffix", "joinpath")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def compile_pinned(source: bytes, path: str, values: dict[str, str]) -> CodeType:
    code = compile(source, path, "exec", dont_inherit=True)
    if not any(may_bind(code, name) for name in values):
        return code
    import warnings

    with warnings.catch_warnings():
        # The first compilation has shown them.
        warnings.simplefilter("ignore")
        try:
            tree = ast.parse(source, path)
            tree = Pin(tree, values).visit(tree)
            return compile(tree, path, "exec", dont_inherit=True)
        except RecursionError:
            return code


def may_bind(code: CodeType, name: str) -> bool:
    """Errs towards yes. Reading bytecode costs far less than walking the tree."""
    if name in code.co_varnames or name in code.co_cellvars:
        return True
    if name in code.co_names:
        index = code.co_names.index(name) & 0xFF
        if any(bytes((operation, index)) in code.co_code for operation in BINDING):
            return True
    return any(may_bind(inner, name) for inner in code.co_consts if isinstance(inner, CodeType))


def leaves(target: ast.expr) -> list[ast.expr]:
    if isinstance(target, (ast.Tuple, ast.List)):
        return [leaf for part in target.elts for leaf in leaves(part)]
    return leaves(target.value) if isinstance(target, ast.Starred) else [target]


def makes_path(value: ast.AST | None) -> bool:
    """Whether an expression is plainly a `pathlib.Path`."""
    if isinstance(value, ast.BinOp):
        return isinstance(value.op, ast.Div)
    if isinstance(value, ast.IfExp):
        return makes_path(value.body) and makes_path(value.orelse)
    if isinstance(value, ast.Tuple):
        return all(map(makes_path, value.elts))
    if isinstance(value, ast.Call):
        return (getattr(value.func, "id", None) or getattr(value.func, "attr", None)) in PATH_CALLS
    return False


def located(source: str, place: ast.AST) -> ast.stmt:
    statement = ast.parse(source).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, place)
    return statement


class Pin(ast.NodeTransformer):
    """Renames bindings, so that every read falls through to the global."""

    def __init__(self, tree: ast.Module, values: dict[str, str]) -> None:
        self.tree = tree
        self.values = values
        # Names that the current scope keeps for itself: parameters, or a class's attributes.
        self.owned: set[str] = set()
        self.is_top_level = True

    def visit(self, node: ast.AST) -> Any:
        outer = self.owned, self.is_top_level
        self.is_top_level &= not isinstance(node, (ast.ClassDef, *FUNCTIONS))
        if isinstance(node, ast.ClassDef):
            self.owned = set(self.values)
        elif isinstance(node, FUNCTIONS):
            self.owned = {arg.arg for arg in ast.walk(node.args) if isinstance(arg, ast.arg)}
        elif isinstance(node, ast.alias):
            if (node.asname or node.name) in self.values:
                node.asname = SINK
        else:
            # `except ... as`, and the captures of `match`.
            for field in ("name", "rest"):
                if getattr(node, field, None) in self.values:
                    setattr(node, field, SINK)
        result = super().visit(node)
        self.owned, self.is_top_level = outer
        return result

    def visit_Name(self, node: ast.Name) -> ast.Name:
        if node.id in self.values and not isinstance(node.ctx, ast.Load):
            node.id = SINK
        return node

    def visit_Nonlocal(self, node: ast.Nonlocal) -> ast.stmt:
        node.names = [name for name in node.names if name not in self.values]
        return node if node.names else located("pass", node)

    def visit_Delete(self, node: ast.Delete) -> ast.AST:
        parts = [leaf for target in node.targets for leaf in leaves(target)]
        node.targets = [part for part in parts if not self.pinned([part])]
        return self.generic_visit(node) if node.targets else located("pass", node)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.AST:
        names = self.pinned([node.target])
        self.generic_visit(node)
        if not names:
            return node
        choice = located(f"(0, {self.values[names[0]]!r})[1]", node)
        assert isinstance(choice, ast.Expr) and isinstance(choice.value, ast.Subscript)
        assert isinstance(choice.value.value, ast.Tuple)
        choice.value.value.elts[0] = node.value
        return choice.value

    def visit_Assign(self, node: ast.Assign) -> list[ast.stmt]:
        return self.assignment(node, node.targets)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> list[ast.stmt]:
        return self.assignment(node, [node.target])

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        if self.pinned([node.target]):
            return self.visit_Assign(ast.copy_location(ast.Assign([node.target], node.value), node))
        return self.assignment(node, [node.target])

    def pinned(self, targets: list[ast.expr]) -> list[str]:
        return [t.id for t in targets if isinstance(t, ast.Name) and t.id in self.values]

    def assignment(self, node: ast.stmt, targets: list[ast.expr]) -> list[ast.stmt]:
        parts = [leaf for target in targets for leaf in leaves(target)]
        names = self.pinned(parts)
        keeps_path = self.is_top_level and makes_path(getattr(node, "value", None))
        self.generic_visit(node)
        if names and len(names) == len(parts) and not self.calls_own_code(node):
            # A value that is thrown away, such as `sys.argv[1]`, may as well fail.
            guard = located("try: pass\nexcept Exception: pass", node)
            assert isinstance(guard, ast.Try)
            guard.body = [node]
            node = guard
        # After `INPUT_PATH = Path(...)`, the script goes on to use the methods of a path.
        form = "{} = __import__('pathlib').Path({!r})" if keeps_path else "{} = {!r}"
        kept = [name for name in names if keeps_path or name in self.owned]
        return [node, *(located(form.format(name, self.values[name]), node) for name in kept)]

    def calls_own_code(self, node: ast.stmt) -> bool:
        called = {
            getattr(call.func, "id", None) or getattr(call.func, "attr", None)
            for call in ast.walk(node)
            if isinstance(call, ast.Call)
        }
        return bool(called) and any(
            isinstance(found, FUNCTIONS) and found.name in called for found in ast.walk(self.tree)
        )
