# OpenAI's Codex in place of Claude Code. cordon is its sandbox, so its own is off.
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
      - run: npm install --global @openai/codex@0.177.4
      - uses: actions/checkout@v6
      - id: cordon
        uses: OWNER/cordon@v0
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        with:
          claude-version: none
          policy: .github/cordon-policy.json
          prompt: ${{ inputs.task }}
          command: >-
            codex exec --sandbox danger-full-access -c model_provider=keyed
            -c 'model_providers.keyed={name="OpenAI",base_url="https://api.openai.com/v1",env_key="OPENAI_API_KEY"}' -
      - if: always() && steps.cordon.outputs.run-folder != ''
        uses: actions/upload-artifact@v7
        with:
          name: cordon-run
          path: ${{ steps.cordon.outputs.run-folder }}
