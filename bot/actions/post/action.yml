name: cordon-bot post
description: Checks the result of analyze and publishes it. It holds the write token. Install cordon in an earlier step.

inputs:
  key:
    description: The gate's output of that name
    required: true
  mode:
    description: The gate's output of that name
    required: true
  ref:
    description: The gate's output of that name
    default: ""
  read-token:
    description: A token that can only read the other repositories that the bot needs, if those are private
    default: ""
  app-id:
    description: The id of a GitHub App to write as; if empty, github-token is used
    default: ""
  app-key:
    description: The private key of that app
    default: ""
  github-token:
    description: The token to write with when there is no app
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    # If analyze failed there may be nothing to fetch, and post says so to whoever asked.
    - if: inputs.mode != ''
      continue-on-error: true
      uses: actions/download-artifact@v8
      with:
        name: cordon-bot
        path: ${{ runner.temp }}/cordon-bot
    - id: app
      if: inputs.app-id != ''
      uses: actions/create-github-app-token@v3
      with:
        client-id: ${{ inputs.app-id }}
        private-key: ${{ inputs.app-key }}
        permission-actions: write
        permission-checks: read
        permission-contents: write
        permission-issues: write
        permission-pull-requests: write
        permission-statuses: read
    - shell: bash
      env:
        CORDON_BOT_KEY: ${{ inputs.key }}
        CORDON_BOT_REF: ${{ inputs.ref }}
        CORDON_BOT_READ_TOKEN: ${{ inputs.read-token }}
        GH_TOKEN: ${{ steps.app.outputs.token || inputs.github-token }}
      run: cordon-bot post "$RUNNER_TEMP/cordon-bot"
