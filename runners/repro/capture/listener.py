"""Make a repro's steps of a trial's events."""

from dataclasses import fields
from pathlib import Path

from redproof.fixtures.adapters import Status
from redproof.fixtures.repro.actions import ORDER_NEEDS, POWER_LOSS
from redproof.fixtures.repro.compare import plain
from redproof.fixtures.repro.expectations import VALUES
from redproof.fixtures.repro.script import Table
from redproof.fixtures.trial import Latch, Trial
from redproof.fixtures.trial.events import TrialEvent
from redproof.injectors.crash import State as Crash
from redproof.injectors.wire import Gate
from redproof.runners.repro.capture.case_log import CaseLog

# The events whose step needs no argument but the task.
_PLAIN: dict[str, Table] = {
    "resume": {"do": "resume"},
    "cancel": {"do": "cancel"},
    "wait": {"do": "wait"},
    "question": {"do": "wait", "question": True},
    "fails": {"expect": "state", "is_not": "done"},
    "restart": {"do": "restart"},
    "restart_traced": {"do": "restart", "traced": True},
    "ordinary": {"do": "ordinary"},
    "note_settings": {"do": "note_settings"},
}
_LOOKS = {"status", "file", "effects", "journal", "repeats", "refusal", "pause_after", "key_leaks"}


class StepListener:
    """What a case does between two events shows in the script, the gates and the workspace."""

    def __init__(self, trial: Trial, log: CaseLog) -> None:
        self._trial, self._log = trial, log
        self._site = trial.site
        self._released: set[Gate | Latch] = set()
        self._running: set[str] = set()
        self._present: set[Path] = set()
        self._step: Table = {}

    def before(self, event: TrialEvent) -> None:
        log, trial = self._log, self._trial
        log.read_script()
        for gate, name in log.gates.items():
            if gate.opened and gate not in self._released:
                self._released.add(gate)
                log.did({"do": "release", "gate": name} | _failure(gate))
        if not self._running:  # so a new file is the case's own
            for path in sorted(set(trial.workspace.rglob("*")) - self._present):
                log.keep(path, path.relative_to(trial.workspace).as_posix())
        if trial.site != self._site:
            log.lost.append("a change of settings")
        self._step = self._step_for(event.action, event.arguments)

    def after(self, event: TrialEvent) -> None:
        step = self._step
        if event.action == "until" and event.error:
            self._log.lost.append(f"a wait for {event.arguments['what']}")
        elif event.error is None:
            step = step | self._learn(event)
        if step:
            self._log.did(step, event.error)
        self._present = set(self._trial.workspace.rglob("*"))

    def _step_for(self, action: str, given: Table) -> Table:
        log, of_task = self._log, self._task(given.get("task"))
        crash = log.point if isinstance(log.point, Crash) else None
        match action:
            case "submit":
                return {"do": "submit"} | self._order(given | given["fields"])
            case "submit_flow":
                flow = given["flow"]
                return {"do": "flow", "nodes": plain(flow.nodes), "edges": plain(flow.edges)}
            case "amend":
                return {"do": "amend", "text": given["text"]} | of_task
            case "permit" | "permit_all":
                every = {"all": True} if action == "permit_all" else {}
                return {"do": "permit", "allow": given["allow"]} | every | of_task
            case "ends":
                return {"expect": "state"} | of_task | {"is": str(given["state"])}
            case "reach" if given["gate"] in log.gates:
                return {"do": "wait", "gate": log.gates[given["gate"]]} | (
                    of_task or {"past_end": True}
                )
            case "wait_for_hangup" if given["gate"] in log.gates:
                return {"do": "wait", "hangup": log.gates[given["gate"]]}
            case "wait_for_exit":
                return {"do": "wait", "exit": log.gates[given["latch"]]}
            case "kill":
                return {"do": "kill"} if self._trial.running and not crash else {}
            case "start" if crash:
                point = POWER_LOSS if crash.key.startswith(POWER_LOSS) else crash.key
                return {"do": "crash", "point": point}
            case "start":
                return {"do": "start"}
        if action not in {*_PLAIN, *_LOOKS, "latch", "until"}:
            log.lost.append(f"`{action}`")
        return _PLAIN[action] | of_task if action in _PLAIN else {}

    def _learn(self, event: TrialEvent) -> Table:
        """Log what the case has been told, and return the keys that this gives its step."""
        log, trial, result = self._log, self._trial, event.result
        task = event.arguments.get("task")
        match event.action:
            case "submit" | "submit_flow" | "resume":
                self._running.add(result)
                name = log.tasks.setdefault(result, f"task-{len(log.tasks) + 1}")
                said = {"prompt": trial.prompts[result]} if event.action == "submit" else {}
                return said | {"as" if event.action == "resume" else "task": name}
            case "wait" | "ends" | "fails" | "status":
                self._saw_status(str(task), result)
            case "permit_all":
                self._running.discard(str(task))
            case "file":
                log.saw({"expect": "file", "path": event.arguments["name"]}, result)
            case "effects":
                log.saw({"expect": "file", "path": "effects.log"}, result, words=True)
            case "journal":
                for each in log.tasks:
                    log.saw({"expect": "journal"} | self._task(each), result.get(each))
            case "repeats" | "refusal":
                log.saw({"expect": event.action}, result)
            case "key_leaks":
                log.saw({"expect": "key_leaks"} | self._task(task), bool(result))
            case "pause_after":
                number = trial.model.requests.index(event.arguments["request"]) + 1
                log.saw({"expect": "pause", "after": number}, result)
            case "latch":
                log.gates[result] = f"tool-{len(log.gates) + 1}"
            case "until":  # whatever it waited for, this much had been asked by then
                asked = {"requests": len(trial.model.requests), "or_end": True}
                return {"do": "wait"} | asked | self._task(task)
        return {}

    def _saw_status(self, task: str, status: Status) -> None:
        if status.state.ended:
            self._running.discard(task)
        of_task = self._task(task) | ({} if status.state.ended else {"now": True})
        for field in reversed(fields(status)):
            if field.name in VALUES:
                self._log.saw({"expect": field.name} | of_task, getattr(status, field.name))

    def _task(self, task: str | None) -> Table:
        if task is not None and task not in self._log.tasks:
            self._log.lost.append("a task that it did not submit")
        return {"task": self._log.tasks[task]} if task in self._log.tasks else {}

    def _order(self, given: Table) -> Table:
        order = {
            key: given[key] for key in given if key != "fields" and given[key] not in (None, "")
        }
        if "attachments" in order:
            paths = map(Path, order["attachments"])
            order["attachments"] = [self._log.keep(path, path.name) for path in paths]
        known = ("prompt", "session", *ORDER_NEEDS)
        self._log.lost += (f"an order's `{name}`" for name in order if name not in known)
        return {name: plain(order[name]) for name in known if name in order}


def _failure(gate: Gate | Latch) -> Table:
    if isinstance(gate, Latch) or gate.failure is None:
        return {}
    return {"fail": getattr(gate.failure, "status", "reset")}
