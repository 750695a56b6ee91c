- id: redproof
  name: redproof mutate
  description: Run the mutation gate on the lines that a commit changes.
  # The tests need the project's own environment, so this is the redproof on PATH.
  language: system
  # Git gives a hook these variables. A test that ran git with them would alter your commit.
  entry: env -u GIT_DIR -u GIT_INDEX_FILE -u GIT_WORK_TREE redproof mutate --since HEAD
  pass_filenames: false
  # Deleting a test or editing a data file can change a verdict too.
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
