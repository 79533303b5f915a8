# OpenAI's Codex in place of Claude Code, with rules on what it may run and edit.
name: Codex
on:
  workflow_dispatch:
    inputs:
      task:
        description: What to fix
        required: true
permissions:
  contents: read
jobs:
  fix:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - id: cordon
        uses: OWNER/cordon@v0
        with:
          agent: codex
          model: gpt-5.5
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          policy: .github/cordon-policy.json
          prompt: ${{ inputs.task }}
      - if: always() && steps.cordon.outputs.run-folder != ''
        uses: actions/upload-artifact@v7
        with:
          name: cordon-run
          path: ${{ steps.cordon.outputs.run-folder }}
