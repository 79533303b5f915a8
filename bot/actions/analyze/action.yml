name: cordon-bot analyze
description: >-
  Runs the model in cordon and uploads its result. Give it the model's token in the environment, and never a token
  that can write. Install cordon and Claude Code in an earlier step.

inputs:
  key:
    description: The gate's output of that name
    required: true
  sudo:
    description: The output of that name from the step that installed cordon
    default: ""
  workspace:
    description: A checkout of the gate's ref; if empty, the bot fetches one
    default: ""
  github-token:
    description: A token that can only read
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - shell: bash
      env:
        CORDON_BOT_KEY: ${{ inputs.key }}
        GH_TOKEN: ${{ inputs.github-token }}
        USE_SUDO: ${{ inputs.sudo }}
        WORKSPACE: ${{ inputs.workspace }}
      run: cordon-bot analyze --out "$RUNNER_TEMP/cordon-bot" ${USE_SUDO:+--sudo} ${WORKSPACE:+--workspace "$WORKSPACE"}
    - if: always()
      uses: actions/upload-artifact@v7
      with:
        name: cordon-bot
        path: ${{ runner.temp }}/cordon-bot
        if-no-files-found: ignore
        overwrite: true
        retention-days: 7
