"""The faults to inject for real, each in a run of its own."""

import errno
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from redproof.injectors.crash.trace import Trace, key
from redproof.injectors.supervisor.operations import UNNAMED, Aim, Kind
from redproof.reports.sweep import Point


@dataclass(frozen=True)
class FaultPoint(Point):
    """`fallback` is for a program whose names or division of work changed since its trace:
    it counts the operations of that kind, whatever their paths."""

    how: str
    number: int
    aim: Aim
    fallback: Aim


def changes_anything(trace: Trace) -> bool:
    return any(
        not record.failed
        and record.operation.kind not in (Kind.OPEN, Kind.SYNC)
        and not (record.operation.destination or record.operation.path).endswith(UNNAMED)
        for record in trace.records
    )


def faults(
    trace: Trace, steady_names: frozenset[str], errors: Sequence[int]
) -> Iterator[FaultPoint]:
    """A kill before each operation or, if there are `errors`, each of them in its place."""
    kinds = [record.operation.kind for record in trace.records]
    counts: Counter[Kind] = Counter()
    for number, (kind, aim) in enumerate(zip(kinds, trace.aims(steady_names), strict=True)):
        counts[kind] += 1
        if kind is Kind.MAPPED_WRITE:
            continue
        variants = []
        if not trace.records[number].failed:
            for error in errors:
                name = errno.errorcode[error]
                variants.append((name, f"{name} from", aim._replace(error=error)))
            if not errors and kind is not Kind.OPEN:
                variants.append(("kill", "killed before", aim))
        # Stores to a map follow, so the state just after this is not the one before the next.
        if not errors and kinds[number + 1 : number + 2] == [Kind.MAPPED_WRITE]:
            variants.append(("kill-after", "killed after", aim._replace(after=True)))
        for name, how, exact in variants:
            where = f"{how} {trace.describe(number)}"
            fallback = exact._replace(nth=counts[kind], path=None)
            yield FaultPoint(f"{name}:{key(aim)}", where, how, number, exact, fallback)
