"""Which step that expects something says what a failed assertion said?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from redproof.fixtures.repro.compare import plain
from redproof.fixtures.repro.script import Table

Comparison = tuple[str, Any, Any]  # as pytest reports one: the operator, its left and its right
_OPERATORS = {"==": "is", "is": "is", "!=": "is_not", "is not": "is_not"}
_OPERATORS |= {">=": "at_least", "<=": "at_most"}
_SEARCHES = {"in": "contains", "not in": "lacks"}


@dataclass(frozen=True)
class Observation:
    """Something that the case looked at: the step that would look at it, and what it was."""

    step: Table
    value: Any
    words: bool = False  # the case saw a file as the list of its words

    def ending(self, expectation: Table) -> Table:
        return self.step | expectation | {"seen": self.stated(self.value)}

    def stated(self, value: Any) -> Any:
        if self.words:
            return "".join(f"{word}\n" for word in value) or False
        return plain(value)


def matching(observations: Sequence[Observation], comparisons: Sequence[Comparison]) -> list[Table]:
    """The steps that make one of the failed comparisons, in the order of the observations."""
    endings = (
        observation.ending(expectation)
        for observation in observations
        for comparison in comparisons
        for expectation in _meant(observation, *comparison)
    )
    return list({repr(ending): ending for ending in endings}.values())


def _meant(observation: Observation, operator: str, left: Any, right: Any) -> Iterator[Table]:
    value = observation.value
    if type(left) is type(value) and left == value:
        if operator in _OPERATORS:
            yield {_OPERATORS[operator]: observation.stated(right)}
        elif operator == "in" and isinstance(right, tuple | list | set | frozenset):
            yield {"one_of": [observation.stated(each) for each in right]}
    if operator in _SEARCHES and isinstance(right, str) and isinstance(value, str):
        # The case may have searched one message of a request.
        searched = right in value if observation.step["expect"] == "request" else right == value
        if searched:
            yield {_SEARCHES[operator]: left}
