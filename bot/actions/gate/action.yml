name: cordon-bot gate
description: Decides what the event asks of the bot. It only reads. Install cordon in an earlier step.

inputs:
  github-token:
    description: A token that can read the repository
    default: ${{ github.token }}

outputs:
  command:
    description: The command to run; empty if there is none
    value: ${{ steps.gate.outputs.command }}
  reason:
    description: Why it runs, or why not
    value: ${{ steps.gate.outputs.reason }}
  mode:
    description: review or fix; empty if nothing runs in the sandbox
    value: ${{ steps.gate.outputs.mode }}
  number:
    description: The issue or pull request
    value: ${{ steps.gate.outputs.number }}
  ref:
    description: What the model will see
    value: ${{ steps.gate.outputs.ref }}
  key:
    description: Names the request, for the later jobs; empty if post has nothing to do
    value: ${{ steps.gate.outputs.key }}

runs:
  using: composite
  steps:
    - id: gate
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.github-token }}
      run: cordon-bot gate --outputs "$GITHUB_OUTPUT"
