# Copy into .pre-commit-config.yaml, and fill in repo and rev.
repos:
  - repo: REDPROOF_GIT_URL
    rev: REDPROOF_COMMIT
    hooks:
      - id: redproof
        # Quicker: only fail on changed code that no test executes.
        # args: [--reach-only]
