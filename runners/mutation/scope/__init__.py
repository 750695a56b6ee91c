"""Which files and mutants a run is about. Whatever is left out is named in the summary."""
