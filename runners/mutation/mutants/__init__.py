"""From a source file to its mutants. No process is started here, and no test is run."""
