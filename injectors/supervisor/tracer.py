"""Stop a program at each operation on a folder, to record it, fail it, or kill the program there.

Every thread of every descendant is traced. Only one operation on the folder runs at a time, so
they have one order, one count, and a well-defined state between any two.
"""

import contextlib
import os
import signal
from collections import deque
from collections.abc import Callable

from redproof.injectors.supervisor import calls, linux, syscalls
from redproof.injectors.supervisor.journal import JournalWriter
from redproof.injectors.supervisor.messages import Watch
from redproof.injectors.supervisor.operations import UNNAMED, Aim, Kind, Operation
from redproof.injectors.supervisor.tracee import Tracee

_RETURNING = signal.SIGTRAP | 0x80


class Tracer:
    def __init__(self) -> None:
        self._machine = linux.MACHINES[os.uname().machine]
        self._names = syscalls.names_by_number(self._machine)
        self._threads: set[int] = set()
        self._returning: dict[int, list[Callable[[int], None]]] = {}
        self._turn: int | None = None
        self._queue: deque[int] = deque()
        self._journal: JournalWriter | None = None

    def filter(self, watch: Watch) -> bytes:
        return syscalls.seccomp_filter(self._machine, reads=bool(watch.reads))

    def begin(self, watch: Watch, log: str, pid: int) -> None:
        self._watch = watch
        self._killing = False
        self.operations = 0
        self._linked_in: set[str] = set()  # /proc still shows these where they were made
        self.was_read: set[str] = set()
        self.trespass: Operation | None = None
        self.arm(watch.aim)
        if self._journal:
            self._journal.close()
            self._journal = None
        if watch.journal:
            self._journal = JournalWriter(watch.folder, watch.journal, log)
        linux.seize(pid)
        self._threads.add(pid)

    def arm(self, aim: Aim | None) -> None:
        self._aim = aim
        self._matches = 0
        self.fired: Operation | None = None

    def stopped(self, tid: int, status: int) -> None:
        self._threads.add(tid)
        event, number = status >> 16, os.WSTOPSIG(status)
        with contextlib.suppress(ProcessLookupError):  # it was killed meanwhile
            if self._killing:
                os.kill(tid, signal.SIGKILL)
            elif event == linux.EVENT_SECCOMP:
                self._enter(tid)
            elif number == _RETURNING:
                self._return(tid)
            elif event == linux.EVENT_STOP and number != signal.SIGTRAP:
                linux.resume(tid, linux.LISTEN)  # job control has stopped it
            elif event == linux.EVENT_EXEC:
                self._forget(linux.former_id(tid))
                self._forget(tid)
                self._threads.add(tid)
                linux.resume(tid)
            else:
                linux.resume(tid, signal=0 if event else number)
        self._admit()

    def gone(self, tid: int) -> None:
        self._forget(tid)
        if self._journal and not self._returning:
            self._journal.catch_up()
        self._admit()

    def kill_all(self) -> None:
        # No stopped thread is resumed from now on, so none can act on the death of another.
        self._killing = True
        for tid in self._threads:
            with contextlib.suppress(ProcessLookupError):
                os.kill(tid, signal.SIGKILL)

    def _forget(self, tid: int) -> None:
        self._threads.discard(tid)
        self._returning.pop(tid, None)
        self._queue = deque(waiting for waiting in self._queue if waiting != tid)
        if self._turn == tid:
            self._turn = None

    def _admit(self) -> None:
        while self._queue and self._turn is None and not self._killing:
            with contextlib.suppress(ProcessLookupError):
                self._enter(self._queue.popleft())

    def _enter(self, tid: int) -> None:
        number, *arguments = linux.syscall(tid)
        entry = Tracee(tid), self._names[number], tuple(arguments)
        try:
            if self._watch.reads:
                self.was_read |= self._watch.reads.intersection(calls.looked_at(*entry))
            call = calls.decode(*entry)
            if call and not self._inspect(tid, call):
                return
        except OSError:  # a bad descriptor or address, which the kernel will refuse too
            pass
        linux.resume(tid, linux.UNTIL_RETURN if tid in self._returning else linux.CONTINUE)

    def _inspect(self, tid: int, call: calls.PendingCall) -> bool:
        """Say whether the thread may go on."""
        if call.path in self._linked_in and call.before and call.before.st_nlink:
            call = call._replace(path=f"{self._watch.folder}/{UNNAMED}")
        elif call.kind is Kind.LINK and not call.before and call.operation(self._watch.folder):
            self._linked_in.add(call.path)
        protected = map(self._watch.protects, filter(None, (call.path, call.destination)))
        if call.kind not in (Kind.SYNC, Kind.MAPPED_WRITE) and any(protected):
            self.trespass = Operation(call.kind, call.path, call.destination)
            self.kill_all()
            return False
        operation = None if self._watch.reads else call.operation(self._watch.folder)
        if operation is None:
            if self._journal:
                self._journal.elsewhere.see(call)
        elif self._turn is not None:
            self._queue.append(tid)  # it is decoded again in its turn: the folder may change
            return False
        elif call.kind is not Kind.MAPPED_WRITE:
            return self._operate(tid, call, operation)
        elif self._journal:
            self._journal.watch_map(call, operation)
        return True

    def _operate(self, tid: int, call: calls.PendingCall, operation: Operation) -> bool:
        self.operations += 1
        on_return = [self._journal.begin(call, operation)] if self._journal else []
        if aim := self._due(operation):
            if aim.error is not None:
                linux.refuse(tid, self._machine, aim.error)
                self.fired = self.fired or operation
                for finish in on_return:
                    finish(-aim.error)
                return True
            if not aim.after:
                self._kill_at(operation)
                return False
            on_return.append(lambda _: self._kill_at(operation))
        self._returning[tid] = on_return
        if call.name != "splice":  # it may wait on a pipe whose writer is waiting for a turn
            self._turn = tid
        return True

    def _due(self, operation: Operation) -> Aim | None:
        aim = self._aim
        if aim is None or not aim.matches(operation):
            return None
        self._matches += 1
        due = self._matches == aim.nth or (aim.lasting and self._matches > aim.nth)
        return aim if due else None

    def _kill_at(self, operation: Operation) -> None:
        self.kill_all()
        self.fired = operation

    def _return(self, tid: int) -> None:
        result = linux.syscall(tid)[0]
        for finish in self._returning.pop(tid):
            finish(result)
        if self._turn == tid:
            self._turn = None
        if not self._killing:
            linux.resume(tid)
