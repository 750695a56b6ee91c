"""Kill a program, or fail its system call, at each operation that changes its folder.

A run with no fault gives a `Trace`. From that come the points: a `FaultPoint` is injected in a run
of its own, and a `State` is built without one. Both are tried in a `SweptCopy`, never in the folder
itself. A write that the trace cannot account for, or a check that cannot fail, is no pass.
"""

from redproof.injectors.crash.runs import unsupported
from redproof.injectors.crash.states import State
from redproof.injectors.crash.sweep import crash_sweep
from redproof.injectors.crash.swept_copy import Aftermath
from redproof.injectors.crash.traced import TracedProcess
from redproof.injectors.supervisor.operations import Kind, Operation

__all__ = [
    "Aftermath",
    "Kind",
    "Operation",
    "State",
    "TracedProcess",
    "crash_sweep",
    "unsupported",
]
