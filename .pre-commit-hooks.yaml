# The hook checks the project, not the files of the commit. Most YAML and Markdown files are no
# definitions, and editing or deleting a file of any kind can break a definition that includes it.
- id: stateward
  name: stateward check
  description: Check the project's state machines under late, repeated and lost messages
  entry: stateward check
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
