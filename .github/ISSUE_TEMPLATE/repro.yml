name: A failure, with a repro
description: A runtime breaks a promise, or redproof gives a wrong answer.
body:
  - type: markdown
    attributes:
      value: |
        A failure that we can run gets fixed, and then stays a case. CONTRIBUTING.md has the steps:

        ```sh
        redproof repro new bug.toml --target TARGET --case CASE   # or --recording FILE, or neither
        redproof repro shrink bug.toml
        redproof repro run bug.min.toml --times 20
        ```
  - type: textarea
    id: failure
    attributes:
      label: What did you expect, and what did you see?
    validations:
      required: true
  - type: textarea
    id: repro
    attributes:
      label: The repro
      description: The TOML file, shrunk if it has steps. For a bug in redproof itself, a pytest file.
      render: toml
    validations:
      required: true
  - type: textarea
    id: runs
    attributes:
      label: How often does it fail?
      description: The output of `redproof repro run FILE --times 20`, or of pytest.
      render: text
    validations:
      required: true
  - type: input
    id: versions
    attributes:
      label: Versions
      description: Of redproof, Python, the system and the runtime, unless the file's `[found]` has them.
  - type: textarea
    id: check
    attributes:
      label: Do you know a revision where it passes?
      description: Then paste the Markdown from `redproof repro check FILE --broken REV --fixed REV`.
  - type: checkboxes
    id: privacy
    attributes:
      label: Before you send it
      options:
        - label: I have read the repro, and it holds nothing private.
          required: true
