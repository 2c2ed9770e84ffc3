name: stateward
description: Check state machines under late, repeated and lost messages, and annotate what is found

inputs:
  paths:
    description: Files and folders, one a line. By default, those of [tool.stateward], or else all.
  assume:
    description: Faults of the senders that declare no delivery, such as "twice,late", or "none".
  strict:
    description: Whether warnings fail too, "true" or "false". By default, as in [tool.stateward].
  report:
    description: A file to write as well, ending in .sarif, .xml (JUnit) or .json.
  working-directory:
    description: Where to run. The other paths start here.
    default: .

outputs:
  status:
    description: 0 clean, 1 errors found, 2 a file cannot be loaded, 3 the search is incomplete.
    value: ${{ steps.check.outputs.status }}

# Inputs reach the scripts only as variables, so that they are never read as code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        venv=$(mktemp -d "$RUNNER_TEMP/stateward.XXXXXX")
        "$PYTHON" -I -m venv "$venv"
        bin=$venv/bin
        [[ -d $bin ]] || bin=$venv/Scripts
        "$bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "program=$bin/stateward" >>"$GITHUB_OUTPUT"

    - id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PROGRAM: ${{ steps.install.outputs.program }}
        PATHS: ${{ inputs.paths }}
        ASSUME: ${{ inputs.assume }}
        STRICT: ${{ inputs.strict }}
        REPORT: ${{ inputs.report }}
      run: |
        words=(check --format github)
        [[ -z $ASSUME ]] || words+=("--assume=$ASSUME")
        [[ -z $REPORT ]] || words+=("--output=$REPORT")
        case $STRICT in
          true | True | TRUE) words+=(--strict) ;;
          false | False | FALSE) words+=(--no-strict) ;;
          "") ;;
          *)
            echo "::error::the input strict must be true or false"
            echo "status=2" >>"$GITHUB_OUTPUT"
            exit 2
            ;;
        esac
        words+=(--)
        while read -r path; do
          [[ -z $path ]] || words+=("$path")
        done <<<"${PATHS//$'\r'/}"
        status=0
        "$PROGRAM" "${words[@]}" || status=$?
        echo "status=$status" >>"$GITHUB_OUTPUT"
        exit "$status"
