# A fix that starts from a cached build of the dependencies, and has to pass the tests.
name: Rust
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
          policy: .github/cordon-policy.json
          prompt: ${{ inputs.task }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
      - if: always() && steps.cordon.outputs.run-folder != ''
        uses: actions/upload-artifact@v7
        with:
          name: cordon-run
          path: ${{ steps.cordon.outputs.run-folder }}
