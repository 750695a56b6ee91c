"""One run of `redproof mutate`, from its options to a finished Run."""

import sys
import time
from pathlib import Path

from redproof.reports.exits import NoEvidenceError
from redproof.reports.mutation.model import Result, Run, Verdict
from redproof.reports.mutation.progress import progress
from redproof.runners.mutation import jobs
from redproof.runners.mutation.catalogue import Catalogue, generate_all
from redproof.runners.mutation.engine import Engine
from redproof.runners.mutation.mutants.tree import read_source
from redproof.runners.mutation.options import Options
from redproof.runners.mutation.pool import LocalLink, Pool
from redproof.runners.mutation.project import find_targets
from redproof.runners.mutation.settings import Settings


def run_gate(root: Path, settings: Settings, options: Options) -> Run:
    began = time.monotonic()
    targets = find_targets(
        root, options.paths or settings.paths, settings.only, settings.exclude, settings.test_files
    )
    sources = [read_source(root, p) for p in targets]
    with Pool([LocalLink] * options.jobs) as pool:
        pool.tell(jobs.Open(str(root)))
        pool.start()
        catalogue = Catalogue()
        generated = generate_all(sources, options.recipe, options.jobs)
        for s in sources:
            catalogue.add(s, generated[s])
        catalogue.add_named(root, [n for n in settings.named if n.file in targets])
        if not catalogue.candidates:
            raise NoEvidenceError("nothing to mutate")
        print("gen", time.monotonic() - began, file=sys.stderr)
        engine = Engine(pool, catalogue, settings.pytest_args + options.pytest_args, True)
        print(
            "survey",
            time.monotonic() - began,
            [t.node for t in engine.baseline.tests if t.writes][:12],
            len(engine.baseline.exposed()),
            file=sys.stderr,
        )
        results = {
            c.mutant.id: Result(c.mutant, Verdict.IGNORED, c.waiver)
            if c.waiver
            else engine.reach(c)
            for c in catalogue.candidates
        }
        todo = [c for c in catalogue.candidates if not c.waiver and engine.needs_trial(c)]
        with progress(len(todo), sys.stderr) as advance:
            for result in engine.judge(todo):
                results[result.mutant.id] = result
                advance()
        run = Run(
            catalogue.sources,
            list(results.values()),
            engine.suite(),
            faults=catalogue.faults,
            notes=list(engine.notes(set(targets))),
        )
    run.seconds = time.monotonic() - began
    return run
