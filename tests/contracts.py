"""A kind of contract for import-linter, which has no way to say "the standard library"."""

import sys

from importlinter import Contract, ContractCheck, fields, output


class StandardLibraryOnly(Contract):
    """A `package` imports only itself, the standard library and what is listed in `besides`."""

    package = fields.StringField()
    besides = fields.ListField(fields.StringField(), default=[])

    def check(self, graph, verbose):
        inside = {self.package, *graph.find_descendants(self.package)}
        allowed = {*inside, *sys.stdlib_module_names, *self.besides}
        found = sorted(
            f"{module} -> {imported}"
            for module in inside
            for imported in graph.find_modules_directly_imported_by(module) - allowed
        )
        return ContractCheck(kept=not found, metadata={"imports": found})

    def render_broken_contract(self, check):
        for line in check.metadata["imports"]:
            output.print_error(line)
