"""Which of a notebook's statements its answers may depend on, told by the names that they use.

Python can always hide a dependency, so this never decides whether a student's own statement in a lab
runs: only how long it may take, and which of the handout's statements run with it. A challenge's
handout says that only what is needed runs.
"""

import ast
import symtable
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

IMPORTS = (ast.Import, ast.ImportFrom)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
OPAQUE = {"exec", "eval", "globals", "get_ipython"}  # with these, code can use any name unseen


@dataclass(frozen=True, eq=False)
class Statement:
    """One at the top level of a cell. Its names are the global ones, in functions' bodies too."""

    node: ast.stmt
    source: str  # in a standard layout
    reads: set[str]
    binds: set[str]
    handles: set[str]  # those that it does more with than call, and so may change

    @property
    def only_defines(self) -> bool:
        return isinstance(self.node, IMPORTS + DEFINITIONS)


def read_statement(node: ast.stmt) -> Statement:
    source, inner = ast.unparse(node), list(ast.walk(node))
    callees = {n.func for n in inner if isinstance(n, ast.Call)}
    names = [n for n in inner if isinstance(n, ast.Name)]
    try:
        symbols = list(_globals(symtable.symtable(source, "cell", "exec")))
        reads = {s.get_name() for s in symbols if s.is_referenced()}
        binds = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
    except SyntaxError:  # such as an `await` that only IPython allows
        reads = binds = {name.id for name in names}
    handles = {name.id for name in names if name not in callees} & (reads | binds)
    return Statement(node, source, reads, binds, handles)


def _globals(scope: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
    yield from (s for s in scope.get_symbols() if s.is_global() or scope.get_type() == "module")
    for inner in scope.get_children():
        yield from _globals(inner)


def makers(names: Iterable[str], statements: Sequence[Statement]) -> set[Statement]:
    """The statements that bind these names, or the names that those read, and so on."""
    wanted, found = set(names), set[Statement]()
    while more := {s for s in statements if s.binds & wanted} - found:
        found |= more
        wanted.update(*(s.reads for s in more))
    return found


def functions_used(statement: Statement, statements: Sequence[Statement]) -> set[Statement]:
    """The definitions of the functions that it may call, directly or through each other."""
    functions = [
        s
        for s in statements
        if isinstance(s.node, DEFINITIONS) or isinstance(getattr(s.node, "value", None), ast.Lambda)
    ]
    return makers(statement.reads, functions)


def plainly_changed(statement: Statement) -> set[str]:
    """The names in `x[i] = …`, and in a call such as `x.append(…)` whose result is not used."""
    names = set()
    for node in ast.walk(statement.node):
        match node:
            case ast.Subscript(target, ctx=ast.Store()) | ast.Attribute(target, ctx=ast.Store()):
                pass
            case ast.Expr(ast.Call(ast.Attribute(target))):
                pass
            case _:
                continue
        while isinstance(target, ast.Subscript | ast.Attribute):
            target = target.value
        names.add(getattr(target, "id", ""))
    return names & statement.handles


def needed_by(
    names: Iterable[str],
    statements: Sequence[Statement],
    own: Collection[Statement],
    changed: Callable[[Statement], set[str]] = lambda statement: statement.handles,
) -> set[Statement]:
    """The makers of these names, and each of `own` that may change a variable that they use."""
    variables = {name for s in statements for name in s.binds if name in s.handles}
    may_change = {
        s: variables & changed(s).union(*map(changed, functions_used(s, statements)))
        for s in own
        if not s.only_defines
    }
    wanted, found = set(names), set[Statement]()
    while True:
        more = makers(wanted, statements)
        more |= {s for s in may_change if may_change[s] & wanted or s.reads & OPAQUE}
        if more == found:
            return found
        found = more
        wanted.update(*(s.reads | s.binds for s in found))
