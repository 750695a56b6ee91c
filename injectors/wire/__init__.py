"""Faults for HTTP responses, and gates that hold them. docs/provider.md describes each.

A fault is plain data, so a script file can hold it. It has fired only once the response has got as
far as the place where it shows. One that has nothing to act on raises NotApplicableError.

A response goes from an `answer` to a `draft` of events to the bytes of `playback`. A new fault is a
file in `faults/`, named as its class is, and a name in the two lists below.
"""

import importlib
from typing import TYPE_CHECKING

from redproof.injectors.wire.fault import Fault, kind_of
from redproof.injectors.wire.gate import Gate

if TYPE_CHECKING:
    from redproof.injectors.wire.faults.call_with_stop import CallWithStop
    from redproof.injectors.wire.faults.calls_in_text import CallsInText
    from redproof.injectors.wire.faults.chunk_without_choices import ChunkWithoutChoices
    from redproof.injectors.wire.faults.chunk_without_delta import ChunkWithoutDelta
    from redproof.injectors.wire.faults.content_filter import ContentFilter
    from redproof.injectors.wire.faults.context_full import ContextFull
    from redproof.injectors.wire.faults.context_full_event import ContextFullEvent
    from redproof.injectors.wire.faults.crlf import Crlf
    from redproof.injectors.wire.faults.cut_arguments import CutArguments
    from redproof.injectors.wire.faults.delay import Delay
    from redproof.injectors.wire.faults.disconnect import Disconnect
    from redproof.injectors.wire.faults.early_end import EarlyEnd
    from redproof.injectors.wire.faults.empty_arguments import EmptyArguments
    from redproof.injectors.wire.faults.empty_choices import EmptyChoices
    from redproof.injectors.wire.faults.endless_comments import EndlessComments
    from redproof.injectors.wire.faults.error_body import ErrorBody
    from redproof.injectors.wire.faults.error_event import ErrorEvent
    from redproof.injectors.wire.faults.html import Html
    from redproof.injectors.wire.faults.id_on_every_fragment import IdOnEveryFragment
    from redproof.injectors.wire.faults.interleave import Interleave
    from redproof.injectors.wire.faults.invalid_arguments import InvalidArguments
    from redproof.injectors.wire.faults.invalid_json import InvalidJson
    from redproof.injectors.wire.faults.length import Length
    from redproof.injectors.wire.faults.length_without_text import LengthWithoutText
    from redproof.injectors.wire.faults.log_line import LogLine
    from redproof.injectors.wire.faults.lost_answer import LostAnswer
    from redproof.injectors.wire.faults.missing_argument import MissingArgument
    from redproof.injectors.wire.faults.mistyped_argument import MistypedArgument
    from redproof.injectors.wire.faults.no_charset import NoCharset
    from redproof.injectors.wire.faults.no_index import NoIndex
    from redproof.injectors.wire.faults.pings import Pings
    from redproof.injectors.wire.faults.refusal import Refusal
    from redproof.injectors.wire.faults.repeated_id import RepeatedId
    from redproof.injectors.wire.faults.reset import Reset
    from redproof.injectors.wire.faults.same_index import SameIndex
    from redproof.injectors.wire.faults.signed_reasoning import SignedReasoning
    from redproof.injectors.wire.faults.slice import Slice
    from redproof.injectors.wire.faults.stall import Stall
    from redproof.injectors.wire.faults.status import Status
    from redproof.injectors.wire.faults.unknown_tool import UnknownTool
else:

    def __getattr__(name: str) -> type[Fault]:
        # Loaded when first named: most tests use few, and all pay for the provider's start.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.faults.{kind_of(name)}"), name)


__all__ = [
    "CallWithStop",
    "CallsInText",
    "ChunkWithoutChoices",
    "ChunkWithoutDelta",
    "ContentFilter",
    "ContextFull",
    "ContextFullEvent",
    "Crlf",
    "CutArguments",
    "Delay",
    "Disconnect",
    "EarlyEnd",
    "EmptyArguments",
    "EmptyChoices",
    "EndlessComments",
    "ErrorBody",
    "ErrorEvent",
    "Fault",
    "Gate",
    "Html",
    "IdOnEveryFragment",
    "Interleave",
    "InvalidArguments",
    "InvalidJson",
    "Length",
    "LengthWithoutText",
    "LogLine",
    "LostAnswer",
    "MissingArgument",
    "MistypedArgument",
    "NoCharset",
    "NoIndex",
    "Pings",
    "Refusal",
    "RepeatedId",
    "Reset",
    "SameIndex",
    "SignedReasoning",
    "Slice",
    "Stall",
    "Status",
    "UnknownTool",
]
