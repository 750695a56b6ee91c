"""The actions of `redproof repro`: new, shrink, run and check.

- Nothing of a repro is played, and no target that it carries is loaded, before `Invocation.permit`.
- All that is printed or saved goes through the invocation's redactor.
- A repro is said to fail only after it was played in the form in which it is saved.
"""
