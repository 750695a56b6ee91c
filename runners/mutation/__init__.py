"""The mutation engine. docs/engine.md follows a source file to its verdicts."""
