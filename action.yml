name: crdguard
description: Check CRDs and custom resources as the Kubernetes API server would, find breaking changes, and run test suites.
branding:
  icon: shield
  color: blue

inputs:
  command:
    description: check, breaking or test.
    default: check
  path:
    description: Files or folders to read, one a line. For test, the suites.
    required: true
  against:
    description: For breaking, a Git revision or a path. Without it, the last tag before the commit is used, which needs fetch-depth 0.
  crds:
    description: For check and test, files or folders with the CRDs, one a line.
  source:
    description: The folder with the Go types, for findings to point at.
  config:
    description: The policy file. Without it, .crdguard.yaml or .crdguard.yml is used if it exists.
  format:
    description: github, text, json, markdown, sarif or junit.
    default: github
  output-file:
    description: Write the report to this file instead of the log.
  args:
    description: Further arguments of the command, one a line, such as --fail-on=warning.
  version:
    description: The release to install, such as v1.2.3. Without it, the action's own source is built.

runs:
  using: composite
  # Inputs reach the scripts as variables: text pasted into a script would run as code.
  steps:
    - id: locate
      shell: bash
      env:
        VERSION: ${{ inputs.version }}
      run: |
        if [[ -z $VERSION ]]; then
          key=$(cd "$GITHUB_ACTION_PATH" && find go.mod cmd internal pkg -type f | sort | xargs cat | git hash-object --stdin)
        elif [[ $VERSION =~ ^v[0-9]+\.[0-9]+\.[0-9]+[0-9A-Za-z.-]*$ ]]; then
          key=$VERSION
        else
          echo "::error::The version must name one release, like v1.2.3."
          exit 2
        fi
        echo "key=$key" >>"$GITHUB_OUTPUT"

    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/crdguard
        key: crdguard-${{ runner.os }}-${{ runner.arch }}-${{ steps.locate.outputs.key }}

    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/setup-go@v5
      with:
        go-version: "1.26"
        cache: false

    - id: build
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        VERSION: ${{ inputs.version }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        export GOBIN=$RUNNER_TEMP/crdguard CGO_ENABLED=0 GOWORK=off
        unset GOOS GOARCH
        go install -ldflags '-s -w' "github.com/crdguard/crdguard/cmd/crdguard${VERSION:+@$VERSION}"

    # Saved now, because a job that findings fail saves nothing at its end.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/crdguard
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - id: check
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        AGAINST: ${{ inputs.against }}
        CRDS: ${{ inputs.crds }}
        SOURCE: ${{ inputs.source }}
        PATHS: ${{ inputs.path }}
        CONFIG: ${{ inputs.config }}
        FORMAT: ${{ inputs.format }}
        OUTPUT_FILE: ${{ inputs.output-file }}
        ARGS: ${{ inputs.args }}
      run: |
        if [[ ! $COMMAND =~ ^(check|breaking|test)$ ]]; then
          echo "::error::The command must be check, breaking or test."
          exit 2
        fi
        if [[ $COMMAND == breaking && -z $AGAINST && $ARGS != *--against* ]]; then
          if [[ $(git rev-parse --is-shallow-repository) != false ]]; then
            echo "::error::Finding the last tag needs the history: set fetch-depth: 0 on actions/checkout, or give against."
            exit 2
          fi
          # A tag on this commit is the release that is being made, and not the last one.
          if ! AGAINST=$(git describe --tags --abbrev=0 HEAD^ 2>/dev/null); then
            echo "::error::No earlier commit has a tag to compare with: give against, such as origin/main."
            exit 2
          fi
        fi
        command=("$RUNNER_TEMP/crdguard/crdguard" "$COMMAND" -o "$FORMAT")
        [[ -z $AGAINST ]] || command+=(--against "$AGAINST")
        [[ -z $SOURCE ]] || command+=(--source "$SOURCE")
        [[ -z $CONFIG ]] || command+=(--config "$CONFIG")
        append_lines() {
          while read -r line; do
            [[ -z $line ]] || command+=("${2-}$line")
          done <<<"$1"
        }
        append_lines "$CRDS" --crds=
        append_lines "$ARGS"
        command+=(--)
        append_lines "$PATHS"
        if [[ -n $OUTPUT_FILE ]]; then
          mkdir -p -- "$(dirname -- "$OUTPUT_FILE")"
          exec >"$OUTPUT_FILE"
        fi
        exec "${command[@]}"
