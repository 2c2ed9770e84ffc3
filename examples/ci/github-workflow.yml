# Save as .github/workflows/stateward.yml. It takes the action from a submodule at .github/stateward;
# `uses: OWNER/stateward@COMMIT` takes it from a repository on GitHub instead.
name: State machines

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  security-events: write

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: true
          persist-credentials: false

      - uses: ./.github/stateward
        with:
          assume: twice,late
          report: stateward.sarif

      # The report matters most when the check has failed.
      - if: ${{ !cancelled() && hashFiles('stateward.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: stateward.sarif
          category: stateward
