"""Types that are written as values, and the rules inside `Annotated[...]`, which are no types."""

import ast
import builtins
import re
import typing
from collections.abc import Iterator

from redproof.runners.guest.sites import FUNCTIONS
from redproof.runners.mutation.mutants.tree import Tree, last_name

_MODULES = {"collections.abc", "numpy.typing", "typing", "typing_extensions"}
_BUILT_IN = {name for name, value in vars(builtins).items() if isinstance(value, type)}
_MAKERS = {"ForwardRef", "NewType", "ParamSpec", "TypeAliasType", "TypeVar", "TypeVarTuple"}
_CLASS_NAME = re.compile(r"_*[A-Z][A-Z\d]*[a-z]\w*")
_DOCUMENTING = {"Doc", "doc", "deprecated"}
_REMARKS = {"description", "example", "examples", "help", "summary", "title"}


def rules(tree: Tree) -> tuple[list[ast.expr], list[ast.expr]]:
    """Calls such as the `Field(ge=1)` of an `Annotated`, and their arguments that only document."""
    names = {"Annotated"} | {
        alias.asname
        for node in tree.of(ast.ImportFrom)
        for alias in node.names
        if alias.name == "Annotated"
    }
    calls = [
        item
        for node in tree.of(ast.Subscript)
        if last_name(node.value) in names
        for item in getattr(node.slice, "elts", [])[1:]
        if isinstance(item, ast.Call) and last_name(item) not in _DOCUMENTING
    ]
    return [*calls], [k.value for call in calls for k in call.keywords if k.arg in _REMARKS]


def aliases(tree: Tree) -> Iterator[ast.AST]:
    """Assignments that give a type a name, without saying so as `type` and `TypeAlias` do."""
    types = _Types(tree)
    for node in sorted(tree.of(ast.Assign, ast.AnnAssign), key=lambda node: node.lineno):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        if not (isinstance(target, ast.Name) and node.value):
            continue
        declared = getattr(getattr(node, "annotation", None), "value", "")
        # `model = User` in a class, or `kind = int` anywhere, chooses what the code does.
        is_bare = isinstance(node.value, ast.Name | ast.Attribute)
        is_local = any(isinstance(n, (*FUNCTIONS, ast.ClassDef)) for n in tree.lineage(node))
        may_be = _CLASS_NAME.fullmatch(target.id) or not (is_bare or is_local)
        if str(declared).endswith("TypeAlias") or (may_be and types.include(node.value)):
            types.names.add(target.id)
            yield node


class _Types:
    def __init__(self, tree: Tree) -> None:
        self.names = _BUILT_IN | {name for name in typing.__all__ if name[0].isupper()}
        """Names that are surely types, so that a subscript of one is a type too."""
        self._modules = set(_MODULES)
        for node in tree.of(ast.Import, ast.ImportFrom):
            module = getattr(node, "module", None)
            for alias in node.names:
                if module in _MODULES and not alias.name.islower():
                    self.names.add(alias.asname or alias.name)
                elif ".".join(filter(None, (module, alias.name))) in _MODULES:
                    self._modules.add(alias.asname or alias.name)
        self.names.discard("TYPE_CHECKING")

    def include(self, node: ast.expr) -> bool:
        match node:
            case ast.BinOp(op=ast.BitOr()):
                sides = node.left, node.right
                # Flags are joined by `|` too, but never with None or with text.
                return any(map(self._is_sure_part, sides)) or all(map(self.include, sides))
            case ast.Subscript(value=generic, slice=inner):
                return self._is_sure(generic) or (self.include(generic) and self._fits(inner))
            case ast.Call():
                return last_name(node) in _MAKERS
            case ast.Attribute(value=owner) if _CLASS_NAME.fullmatch(last_name(owner)):
                return False  # a member of an enum
            case _:
                return self._is_sure(node) or bool(_CLASS_NAME.fullmatch(last_name(node)))

    def _is_sure(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Attribute):
            return ast.unparse(node.value) in self._modules and node.attr[0].isupper()
        return isinstance(node, ast.Name) and node.id in self.names

    def _is_sure_part(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Constant):
            return node.value is None or isinstance(node.value, str)
        return self._is_sure(node)

    def _fits(self, node: ast.expr) -> bool:
        """As the parameter of a generic class. `Color["RED"]` is a look-up."""
        match node:
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return all(map(self._fits, items))
            case ast.Constant(value=value):
                return value in (None, ...) or bool(_CLASS_NAME.match(str(value)))
            case _:
                return self.include(node)
