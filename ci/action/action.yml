name: hookproof
description: Test a project's hooks, or check a coding agent against the contract, with no key and no network.

inputs:
  command:
    description: "`run` checks an agent against the contract, `test` plays the project's hookproof.toml, and `doctor` checks its hook configs."
    default: run
  engine:
    description: A built-in engine such as `codex`, or the path of a manifest. `run` needs one. `test` and `doctor` take several, split at white space, and by default find their own.
    default: ""
  directory:
    description: The project's root, for `test` and `doctor`.
    default: .
  live:
    description: With `true`, `test` installs each engine and plays the tests on the real agent.
    default: "false"
  version:
    description: The agent's version or npm tag, such as `latest`. By default a built-in agent gets its pinned one, and a manifest's agent is not installed.
    default: ""
  bin:
    description: Your own build of the agent. Nothing is installed from npm when this is set.
    default: ""
  baseline:
    description: The file of verdicts to expect. Without it, every failure fails the step.
    default: ""
  args:
    description: More arguments for the command, split at white space, such as `core --shard 1/3` or `--stress --strict`.
    default: ""
  output:
    description: The folder for results.json, junit.xml and report.html, or for doctor.sarif.
    default: hookproof-results
  hookproof:
    description: The path of a built hookproof. By default a release's binary is downloaded, and for any other ref it is built once and cached.
    default: ""

outputs:
  exit-code:
    description: 0 as expected, 1 a failure or difference, 2 bad input, 3 something not judged.
    value: ${{ steps.run.outputs.exit-code }}

runs:
  using: composite
  steps:
    - id: built
      shell: bash
      run: '"$GITHUB_ACTION_PATH/step" find'
      env:
        INPUT_HOOKPROOF: ${{ inputs.hookproof }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
    - id: cache
      if: steps.built.outputs.key != ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/hookproof
        key: ${{ steps.built.outputs.key }}
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/step" build'
    # Saved at once, since the end of a job that fails saves nothing.
    - if: steps.built.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/hookproof
        key: ${{ steps.built.outputs.key }}
    # A hosted runner is thrown away after the job; a runner of your own is left as it is.
    - if: runner.os == 'Linux' && runner.environment == 'github-hosted'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/step" allow-namespaces'
    - id: run
      shell: bash
      run: '"$GITHUB_ACTION_PATH/step" run'
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_LIVE: ${{ inputs.live }}
        INPUT_ENGINE: ${{ inputs.engine }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_BIN: ${{ inputs.bin }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_OUTPUT: ${{ inputs.output }}
