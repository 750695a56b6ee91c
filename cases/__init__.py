"""The cases: a folder for each area, and in it a file for each promise. docs/cases.md lists them.

- A case judges by what can be seen from outside, and never by the target's word alone.
- It proves its premise: the fault fired, the tool ran, the cancel met a running task.
- It names the claims that it needs, and uses only what a user can import.
- Its verdict does not depend on how fast the machine is.
- It has been seen to fail: on a named mutant in mutants.toml and, if a command or an ACP agent can
  make the promise, on a fault of the switchable agent in tests/cases/subjects/.
"""
