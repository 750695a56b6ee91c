"""Kill a program, or fail its system call, at each operation that changes its folder."""

from redproof.injectors.crash.bench import Aftermath
from redproof.injectors.crash.runs import unsupported
from redproof.injectors.crash.states import State
from redproof.injectors.crash.sweep import crash_sweep
from redproof.injectors.crash.traced import TracedProcess
from redproof.injectors.keeper.operations import Kind, Operation

__all__ = [
    "Aftermath",
    "Kind",
    "Operation",
    "State",
    "TracedProcess",
    "crash_sweep",
    "unsupported",
]
