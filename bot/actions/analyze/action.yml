name: cordon-bot analyze
description: >-
  Runs the model in cordon and uploads its result. Give it the model's token in the environment, and never a token
  that can write. Install cordon and Claude Code in an earlier step.

inputs:
  key:
    description: The gate's output of that name
    required: true
  mode:
    description: The gate's output of that name
    default: fix
  read-token:
    description: A token that can only read the other repositories that the bot needs, if those are private
    default: ""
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
    # This restores the newest set-up. cordon itself decides whether it still fits.
    - if: inputs.mode == 'fix'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/cordon-setups
        key: cordon-bot-setup-${{ runner.arch }}-
        restore-keys: cordon-bot-setup-${{ runner.arch }}-
    - id: analyze
      shell: bash
      env:
        CORDON_CACHE_DIR: ${{ runner.temp }}/cordon-setups
        CORDON_BOT_READ_TOKEN: ${{ inputs.read-token }}
        CORDON_BOT_KEY: ${{ inputs.key }}
        GH_TOKEN: ${{ inputs.github-token }}
        USE_SUDO: ${{ inputs.sudo }}
        WORKSPACE: ${{ inputs.workspace }}
      run: cordon-bot analyze --out "$RUNNER_TEMP/cordon-bot" ${USE_SUDO:+--sudo} ${WORKSPACE:+--workspace "$WORKSPACE"}
    # Only a run with no model, on the default branch's own tree, asks for this.
    - if: steps.analyze.outputs.save-cache == 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/cordon-setups
        key: cordon-bot-setup-${{ runner.arch }}-${{ github.run_id }}
    - if: always()
      uses: actions/upload-artifact@v7
      with:
        name: cordon-bot
        path: ${{ runner.temp }}/cordon-bot
        if-no-files-found: ignore
        overwrite: true
        retention-days: 7
