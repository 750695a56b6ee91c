# Copy to .github/workflows/mutation.yml, set REDPROOF, and adapt the Install step.
name: Mutation gate

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  # Where pip finds redproof: git+URL@COMMIT, or a path that starts with ./
  REDPROOF: ""

jobs:
  mutate:
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # --since needs the merge base
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Install
        run: python -m pip install --editable . "${REDPROOF:?set it in the workflow}"
      - uses: actions/cache/restore@v6
        with:
          path: .redproof/cache.sqlite*
          key: redproof-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: redproof-
      # The changed lines in a pull request, and everything on main.
      - name: Mutate
        run: redproof mutate ${GITHUB_BASE_REF:+--since "origin/$GITHUB_BASE_REF"}
      # Also after a failure or a cancel, so that the next run resumes.
      - uses: actions/cache/save@v6
        if: always() && hashFiles('.redproof/cache.sqlite') != ''
        with:
          path: .redproof/cache.sqlite*
          key: redproof-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: mutation-report
          path: .redproof/mutation.*
          include-hidden-files: true
          overwrite: true
      # Only a whole run: code scanning closes the alerts that an upload lacks.
      # Delete this step if the repository has no code scanning.
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && github.event_name == 'push' && hashFiles('.redproof/mutation.sarif') != '' }}
        with:
          sarif_file: .redproof/mutation.sarif
          category: redproof
