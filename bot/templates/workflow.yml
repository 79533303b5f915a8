# Written by `cordon-bot init`. The job that runs the model can only read, and the jobs that can write run no model
# and no code of this repository.
name: cordon-bot

on:
  issues:
    types: [opened, labeled, unlabeled]
  issue_comment:
    types: [created]
  pull_request_target:
    types: [opened, ready_for_review, converted_to_draft, synchronize, labeled, unlabeled]
  pull_request_review:
    types: [submitted, dismissed]
  pull_request_review_comment:
    types: [created]
  # The loop and auto-merge wait for CI: name your CI workflows here.
  workflow_run:
    workflows: ["CI"]
    types: [completed]
  check_suite:
    types: [completed]
  push:
    branches: ["main"]
  schedule:
    - cron: "23 */3 * * *"
  workflow_dispatch:
    inputs:
      command:
        description: review, triage, ask, fix and so on
        required: true
      number:
        description: The issue or pull request; fix can do without
      request:
        description: The text that would follow the command

permissions: {}

# One run at a time for each item, and at most one waiting. A command whose run is displaced is picked up by the next.
# Events that can start nothing get a group of their own, so that they displace none.
concurrency:
  group: >-
    cordon-bot-${{
      (github.event.sender.type == 'Bot' && (github.event.issue || github.event.pull_request)
       && (!github.event.review || github.event.sender.login == vars.CORDON_BOT_LOGIN)) && github.run_id
      || (github.event_name == 'issue_comment' && !contains(github.event.comment.body, '@')
          && !contains(github.event.comment.body, '/')) && github.run_id
      || github.event.issue.number || github.event.pull_request.number || inputs.number
      || github.event.workflow_run.pull_requests[0].number || github.event.check_suite.pull_requests[0].number
      || github.run_id
    }}

env:
  CORDON_BOT_ENABLED: ${{ vars.CORDON_BOT_ENABLED }}
  CORDON_BOT_LOGIN: ${{ vars.CORDON_BOT_LOGIN }}

# The bot tells its own jobs from your CI by the "cordon-bot" in their names.
jobs:
  gate:
    name: cordon-bot gate
    # Reviews of a fork come without secrets; the next run for the item, or the sweep, answers them.
    if: >-
      vars.CORDON_BOT_ENABLED == 'true'
      && !(github.event.sender.type == 'Bot' && (github.event.comment || github.event.label))
      && !(startsWith(github.event_name, 'pull_request_review')
           && github.event.pull_request.head.repo.full_name != github.repository)
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      actions: read
      checks: read
      contents: read
      issues: read
      pull-requests: read
      statuses: read
    outputs:
      command: ${{ steps.gate.outputs.command }}
      mode: ${{ steps.gate.outputs.mode }}
      key: ${{ steps.gate.outputs.key }}
      build: ${{ steps.cordon.outputs.build }}
    steps:
      - id: cordon
        uses: OWNER/cordon@v0
        with:
          install-only: true
          claude-version: none
      - id: gate
        uses: OWNER/cordon/bot/actions/gate@v0

  start:
    name: cordon-bot start
    needs: gate
    if: needs.gate.outputs.command == 'review'
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      actions: read
      checks: read
      contents: write
      issues: write
      pull-requests: write
      statuses: read
    steps:
      - uses: OWNER/cordon@v0
        with:
          install-only: true
          build: ${{ needs.gate.outputs.build }}
          claude-version: none
      - uses: OWNER/cordon/bot/actions/start@v0
        with:
          key: ${{ needs.gate.outputs.key }}
          app-id: ${{ vars.CORDON_BOT_APP_ID }}
          app-key: ${{ secrets.CORDON_BOT_APP_KEY }}

  analyze:
    name: cordon-bot analyze
    needs: gate
    if: needs.gate.outputs.mode
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      actions: read
      checks: read
      contents: read
      issues: read
      pull-requests: read
      statuses: read
    steps:
      # Set up toolchains here. The bot fetches the code itself, and it runs only in the sandbox.
      - id: cordon
        uses: OWNER/cordon@v0
        with:
          install-only: true
          build: ${{ needs.gate.outputs.build }}
      - uses: OWNER/cordon/bot/actions/analyze@v0
        with:
          key: ${{ needs.gate.outputs.key }}
          sudo: ${{ steps.cordon.outputs.sudo }}
        # For Bedrock, Vertex or Foundry, put Claude Code's usual variables here. Keyless ones need the job's id-token.
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          CLAUDE_CODE_OAUTH_TOKEN: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
          CF_AIG_TOKEN: ${{ secrets.CF_AIG_TOKEN }}
          CF_ACCOUNT_ID: ${{ vars.CF_ACCOUNT_ID }}
          CF_GATEWAY_ID: ${{ vars.CF_GATEWAY_ID }}

  post:
    name: cordon-bot post
    needs: [gate, start, analyze]
    if: always() && needs.gate.outputs.key
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      actions: write
      checks: read
      contents: write
      issues: write
      pull-requests: write
      statuses: read
    steps:
      - uses: OWNER/cordon@v0
        with:
          install-only: true
          build: ${{ needs.gate.outputs.build }}
          claude-version: none
      - uses: OWNER/cordon/bot/actions/post@v0
        with:
          key: ${{ needs.gate.outputs.key }}
          mode: ${{ needs.gate.outputs.mode }}
          app-id: ${{ vars.CORDON_BOT_APP_ID }}
          app-key: ${{ secrets.CORDON_BOT_APP_KEY }}
