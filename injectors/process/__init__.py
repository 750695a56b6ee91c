"""Start a real program, wait until it is ready, kill and restart it, and see what outlived it.

Each program runs under a supervisor, so that none of its descendants outlives its `Process`.
"""

from redproof.injectors.process.process import Process, ProcessError, Survivor, free_port

__all__ = ["Process", "ProcessError", "Survivor", "free_port"]
