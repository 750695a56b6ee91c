"""A worker owns a copy of the project and the pytest processes in it, and judges mutants."""
