# The agent builds on a warm target/ and cargo registry. What it writes there is dropped, and only a push to the
# default branch, which runs no agent, saves the cache.
name: Rust
on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      task:
        description: What to fix
        required: true
permissions:
  contents: read
jobs:
  warm-cache:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cargo/registry
            target
          key: cargo-${{ hashFiles('Cargo.lock') }}
      - run: cargo test --locked --no-run

  fix:
    if: github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/cache/restore@v5
        with:
          path: |
            ~/.cargo/registry
            target
          key: cargo-${{ hashFiles('Cargo.lock') }}
          restore-keys: cargo-
      - id: cordon
        uses: OWNER/cordon@v0
        with:
          policy: .github/cordon-policy.json
          prompt: "${{ inputs.task }} Run cargo test before you finish."
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
      - if: always() && steps.cordon.outputs.run-folder != ''
        uses: actions/upload-artifact@v7
        with:
          name: cordon-run
          path: ${{ steps.cordon.outputs.run-folder }}
