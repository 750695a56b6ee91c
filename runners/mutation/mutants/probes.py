"""Rewrite a file so that it marks a byte of a shared map when a site starts to be evaluated.

The rewritten text goes on disk and finds the map by itself. So it reports from any thread or
child interpreter, however that was started, and even if it dies by SIGKILL.
"""

import ast
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

from redproof.reports.mutation.model import Source
from redproof.runners.mutation.mutants import comparisons
from redproof.runners.mutation.mutants.candidate import Comparison
from redproof.runners.mutation.mutants.tree import FUNCTIONS, numbered, parse

_BOOT = """\
import builtins, mmap, posix
if not hasattr(builtins, {name!r}):
    file = posix.open({path!r}, posix.O_RDWR)
    marks = builtins.{name} = mmap.mmap(file, 0)
    builtins.{name}_set = marks.__setitem__
    posix.close(file)
marks = builtins.{name}
"""
# Fields in the order of evaluation, as far as each is sure to follow the one before.
_ORDER: dict[type, tuple[str, ...]] = {
    ast.AnnAssign: ("value",),
    ast.Assign: ("value",),
    ast.Attribute: ("value",),
    ast.Await: ("value",),
    ast.BinOp: ("left", "right"),
    ast.Call: ("func", "args", "keywords"),
    ast.Expr: ("value",),
    ast.If: ("test",),
    ast.IfExp: ("test",),
    ast.List: ("elts",),
    ast.Raise: ("exc",),
    ast.Return: ("value",),
    ast.Set: ("elts",),
    ast.Subscript: ("value", "slice"),
    ast.Tuple: ("elts",),
    ast.UnaryOp: ("operand",),
    ast.keyword: ("value",),
}


def site_of(lineage: Iterable[ast.AST]) -> ast.AST:
    """The nearest node that can carry a probe, from a node and its ancestors."""
    nodes = list(lineage)
    patterns = [index for index, node in enumerate(nodes) if isinstance(node, ast.pattern)]
    if patterns:
        return nodes[patterns[-1] + 1]
    for node, parent in pairwise(nodes[:3]):
        if _must_be_first(node, parent):
            return parent
    return next(node for node in nodes if _can_carry(node))


def is_docstring(node: ast.AST, parent: ast.AST) -> bool:
    return (
        isinstance(parent, (*FUNCTIONS, ast.ClassDef, ast.Module))
        and parent.body[:1] == [node]
        and ast.get_docstring(parent, clean=False) is not None
    )


def _can_carry(node: ast.AST) -> bool:
    if isinstance(node, ast.Starred | ast.Slice):
        return False
    if isinstance(node, ast.Tuple) and any(isinstance(item, ast.Slice) for item in node.elts):
        return False
    loaded = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    return loaded and isinstance(node, ast.stmt | ast.expr | ast.match_case | ast.Module)


def add_probes(
    source: Source,
    sites: Mapping[int, int],
    path: str,
    compared: Mapping[int, Comparison] | None = None,
) -> tuple[str, dict[int, int]]:
    """Probe `sites`, which maps a node's number to its byte in the map at `path`.

    A byte in `compared` is marked when its mutant would give another answer.
    Returns the text, and for each byte the one that stands for it: sites that always start
    together share a probe.
    """
    module = parse(source)
    nodes = numbered(module)
    name = "_redproof_" + hashlib.sha256(path.encode()).hexdigest()[:8]
    prober = _Prober({nodes[number]: byte for number, byte in sites.items()}, name)
    setup = _BOOT.format(name=name, path=path)
    if compared:
        setup += comparisons.PRELUDE + prober.watch(nodes, compared)
    kept = 0
    while kept < len(module.body) and _must_be_first(module.body[kept], module):
        kept += 1
    head, module.body = module.body[:kept], module.body[kept:]
    prober.descend(module, None)
    # An import hook of the project's may ask who is importing.
    boot = ast.parse(f"exec({setup!r}, {{'__name__': {name!r}}})").body
    if 0 in sites:  # the module itself
        prober.shared[sites[0]] = sites[0]
        boot += ast.parse(f"{name}[{sites[0]}] = 1").body
    module.body = head + boot + module.body
    shebang = source.text.splitlines()[0] + "\n" if source.text.startswith("#!") else ""
    return shebang + ast.unparse(module) + "\n", prober.shared


def _must_be_first(node: ast.AST, parent: ast.AST) -> bool:
    is_future = isinstance(node, ast.ImportFrom) and node.module == "__future__"
    return is_future or is_docstring(node, parent)


class _Prober:
    def __init__(self, sites: dict[ast.AST, int], name: str) -> None:
        self._sites, self._name = sites, name
        self._watchers: dict[ast.AST, tuple[str, tuple[int, ...]]] = {}
        self.shared: dict[int, int] = {}

    def watch(self, nodes: list[ast.AST], compared: Mapping[int, Comparison]) -> str:
        """Returns the code that defines the watchers."""
        by_node: dict[int, dict[int, Comparison]] = defaultdict(dict)
        for byte, comparison in compared.items():
            by_node[comparison.node][byte] = comparison
            self.shared[byte] = byte
        code = []
        for number, mutants in by_node.items():
            name = f"{self._name}_{min(mutants)}"
            self._watchers[nodes[number]] = name, mutants[min(mutants)].places
            code.append(comparisons.watcher(name, mutants))
        return "".join(code)

    def descend(self, node: ast.AST, probe: int | None) -> int | None:
        """Probe the children. `probe` has fired just before them, with nothing that can fail since.

        Returns the probe for which that still holds after the node.
        """
        if isinstance(node, ast.Constant | ast.Name):
            return probe
        if isinstance(node, ast.Compare):
            (node.left,), probe = self._place(node.left, probe)
            node.comparators = self._first_then_rest(node.comparators, probe)
        elif isinstance(node, ast.BoolOp):
            node.values = self._first_then_rest(node.values, probe)
        else:
            ordered = _ORDER.get(type(node), ())
            for field in ordered:
                probe = self._field(node, field, probe, True)
            for field in node._fields:
                if field not in ordered:
                    self._field(node, field, None, False)
            if isinstance(node, FUNCTIONS) and node.args in self._sites:
                self._probe_entry(node)
        return probe if isinstance(node, ast.keyword) and node.arg else None

    def _probe_entry(self, function: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        """Shared with no site, since the harness also sets it when the defaults are looked at."""
        byte = self._sites[function.args]
        self.shared[byte] = byte
        at = int(is_docstring(function.body[0], function))
        function.body[at:at] = ast.parse(f"{self._name}[{byte}] = 1").body

    def _first_then_rest(self, values: list[ast.expr], probe: int | None) -> list[ast.expr]:
        return [self._place(v, None if i else probe)[0][0] for i, v in enumerate(values)]

    def _field(self, node: ast.AST, field: str, probe: int | None, ordered: bool) -> int | None:
        value = getattr(node, field, None)
        if isinstance(value, ast.AST):
            (placed,), probe = self._place(value, probe)
            setattr(node, field, placed)
        elif isinstance(value, list):
            items = []
            for item in value:
                if isinstance(item, ast.AST):
                    several, probe = self._place(item, probe if ordered else None)
                    items += several
                else:
                    items.append(item)
            setattr(node, field, items)
        return probe

    def _place(self, node: Any, probe: int | None) -> tuple[list[Any], int | None]:
        """The nodes that stand in place of `node`."""
        byte = None if isinstance(node, ast.arguments) else self._sites.get(node)
        if byte is not None:
            self.shared[byte] = byte if probe is None else probe
        after = self.descend(node, byte if probe is None else probe)
        if node in self._watchers:
            node = comparisons.watched(node, *self._watchers[node])
        if byte is None or probe is not None:
            return [node], after
        if isinstance(node, ast.stmt):
            return [*ast.parse(f"{self._name}[{byte}] = 1").body, node], after
        # Reading the byte first is several times cheaper than the call that sets it.
        text = f"not {self._name}[{byte}] and {self._name}_set({byte}, 1)"
        mark = ast.parse(text, mode="eval").body
        if isinstance(node, ast.match_case):
            # A pattern cannot hold a call, so a case that never matches goes before it.
            return [ast.match_case(ast.MatchAs(), mark, [ast.Pass()]), node], after
        return [ast.BoolOp(ast.Or(), [mark, node])], after
