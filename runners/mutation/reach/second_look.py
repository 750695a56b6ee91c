"""Test every "never covered" a second way, on edited source.

A script does not run from bytecode, and neither does a module that an import hook rewrites, so
probes are written into the text. Where a test cannot bear those, an expression that raises is.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

from redproof.runners.guest import wire
from redproof.runners.guest.marks import boot, name_for
from redproof.runners.mutation.model.calls import SecondLook
from redproof.runners.mutation.model.reach import ReachLog, with_last_marks
from redproof.runners.mutation.mutants.places import Carrier
from redproof.runners.mutation.reach.first_pass import marks_file
from redproof.runners.mutation.reach.text_probes import with_probes
from redproof.runners.mutation.trials.halving import smallest_red
from redproof.runners.mutation.trials.outcome import Outcome
from redproof.runners.mutation.trials.trials import Trials

_RAISES, _HARMLESS = "0 // 0", "0 // 1"


def second_look(trials: Trials, call: SecondLook) -> ReachLog:
    name, start = name_for(str(trials.marks)), boot(str(trials.marks))
    files = _edited(
        trials, call.sites, lambda k: f"not {name}[{k}] and {name}_set({k}, {name}_by)", start
    )
    order = wire.Run(plain=True, patience=0, marks=str(trials.marks), part=call.part)
    with marks_file(trials, trials.reach.marks) as marks:
        outcome = trials.plain(files, order)
    events = with_last_marks(outcome.events, marks.read_bytes(), str(trials.copy.root))
    reach_log = ReachLog(events, minds_text=not outcome.passed)
    if not outcome.passed:
        ended = {event.test for event in events if isinstance(event, wire.Ended)}
        is_whole = outcome.done and all(trouble.test >= 0 for trouble in outcome.troubles)
        unfinished = set() if is_whole else set(range(len(trials.reach.tests))) - ended
        seen = {max(k, ~k) for event in events for k in array("i", getattr(event, "marks", b""))}
        unseen = {mark: site for mark, site in call.sites.items() if mark not in seen}
        events += _by_raising(trials, unseen, (outcome.failed | unfinished) - trials.reach.flaky)
    return reach_log


def _by_raising(
    trials: Trials, sites: Mapping[int, tuple[str, Carrier]], tests: set[int]
) -> list[wire.Ended | wire.Hits]:
    """A site ran if a test fails when it raises, and passes on the same edit when it does not."""
    if not (sites and tests):
        return []
    order, outcomes = wire.Run(sorted(tests), plain=True, patience=0), dict[int, Outcome]()

    def run(marks: Collection[int], probe: str) -> Outcome:
        files = _edited(trials, {mark: sites[mark] for mark in marks}, lambda _: probe)
        return trials.plain(files, order)

    def is_red(marks: list[int]) -> bool:
        outcomes[marks[0]] = run(marks, _RAISES)
        return not outcomes[marks[0]].passed

    if not run(sites, _HARMLESS).passed:  # they need the tests before them, or mind any edit
        order = order._replace(tests=list(range(max(tests) + 1)))
        harmless = run(sites, _HARMLESS)
        is_explained = harmless.passed or bool(harmless.failed)
        if not is_explained or tests <= harmless.failed:
            return []
        order = order._replace(excused=frozenset(harmless.failed))
    if not is_red(list(sites)):
        return []
    events: list[wire.Ended | wire.Hits] = []
    for mark, *others in smallest_red(list(sites), is_red):
        # As a child's mark, since no swap reaches such code either.
        hit, outcome = array("i", [~mark]).tobytes(), outcomes[mark]
        if not others and not outcome.failed:
            events.append(wire.Hits(wire.CONFTESTS, hit, "", [], [], False))
        for test in () if others else outcome.failed:
            events.append(wire.Ended(test, 0.0, hit, False, [], False, b"", []))
    return events


def _edited(
    trials: Trials,
    sites: Mapping[int, tuple[str, Carrier]],
    probe: Callable[[int], str],
    start: str = "",
) -> dict[str, bytes]:
    by_file: dict[str, dict[Carrier, str]] = defaultdict(dict)
    for mark, (path, carrier) in sites.items():
        # A statement and the expression that it starts with may have one carrier.
        both = filter(None, [by_file[path].get(carrier), probe(mark)])
        by_file[path][carrier] = " or ".join(both)
    return {path: with_probes(trials.sources[path], each, start) for path, each in by_file.items()}
