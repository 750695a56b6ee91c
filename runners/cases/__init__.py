"""Run the cases on a target, and gather their verdicts."""
