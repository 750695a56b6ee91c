"""Cancel an asyncio task at every suspension of it and of its child tasks.

Each attempt has an event loop of its own, and at most one cancel. What it leaks is ended.
"""

from redproof.injectors.cancel.sweep import Cancelling, cancel_sweep

__all__ = ["Cancelling", "cancel_sweep"]
