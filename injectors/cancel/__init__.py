"""Cancel an asyncio task at every suspension of it and of its child tasks."""

from redproof.injectors.cancel.sweep import Cancelling, cancel_sweep

__all__ = ["Cancelling", "cancel_sweep"]
