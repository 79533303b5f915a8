name: cordon-bot start
description: Shows that a request has begun. It holds the write token. Install cordon in an earlier step.

inputs:
  key:
    description: The gate's output of that name
    required: true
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
    - id: app
      if: inputs.app-id != ''
      uses: actions/create-github-app-token@v3
      with:
        client-id: ${{ inputs.app-id }}
        private-key: ${{ inputs.app-key }}
        permission-actions: read
        permission-checks: read
        permission-contents: write
        permission-issues: write
        permission-pull-requests: write
        permission-statuses: read
    - shell: bash
      env:
        CORDON_BOT_KEY: ${{ inputs.key }}
        GH_TOKEN: ${{ steps.app.outputs.token || inputs.github-token }}
      run: cordon-bot start
