# Written by `cordon-bot init`. The job that runs the model can only read, and the jobs that can write run no model
# and no code of this repository.
name: cordon-bot
# `cancel` finds an item's runs by this name.
run-name: >-
  cordon-bot #${{
    github.event.issue.number || github.event.pull_request.number || inputs.number
    || github.event.workflow_run.pull_requests[0].number || github.event.check_suite.pull_requests[0].number
    || github.event_name
  }}

on:
  issues:
    types: [opened, labeled, unlabeled]
  issue_comment:
    types: [created]
  pull_request_target:
    types: [opened, reopened, ready_for_review, converted_to_draft, synchronize, labeled, unlabeled]
  pull_request_review:
    types: [submitted, dismissed]
  pull_request_review_comment:
    types: [created]
  # merge-ready, the loop and auto-merge wait for CI: name your CI workflows here.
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
# Events that can start nothing get a group of their own, so that they displace none. So do those that may cancel.
concurrency:
  group: >-
    cordon-bot-${{
      (github.event.sender.type == 'Bot' && (github.event.issue || github.event.pull_request)
       && (!github.event.review || github.event.sender.login == vars.CORDON_BOT_LOGIN)
       || (startsWith(github.event_name, 'pull_request_review')
           && github.event.pull_request.head.repo.full_name != github.repository)
       || (github.event.comment || github.event.review.state == 'commented')
          && !startsWith(github.event.comment.body || github.event.review.body, '/')
          && !contains(github.event.comment.body || github.event.review.body,
                       format('@{0}', vars.CORDON_BOT_MENTION || 'cordon'))
          && !contains(github.event.issue.labels.*.name, 'stale')
          && !(github.event.review && contains(github.event.pull_request.labels.*.name, 'ai-loop'))
       || inputs.command == 'cancel'
       || github.event.issue && (startsWith(github.event.comment.body, '/cancel')
          || startsWith(github.event.comment.body, '/stop')
          || startsWith(github.event.comment.body, format('@{0} stop', vars.CORDON_BOT_MENTION || 'cordon'))
          || startsWith(github.event.comment.body, format('@{0} cancel', vars.CORDON_BOT_MENTION || 'cordon'))
          || startsWith(github.event.comment.body, format('@{0} please cancel', vars.CORDON_BOT_MENTION || 'cordon')))
       || github.event.action == 'unlabeled' && !contains(github.event.label.name, 'land')
          && !contains(fromJSON('["merge-ready", "ai-loop-paused", "needs-security-review"]'), github.event.label.name)
      ) && github.run_id
      || github.event.issue.number || github.event.pull_request.number || inputs.number
      || github.event.workflow_run.pull_requests[0].number || github.event.check_suite.pull_requests[0].number
      || github.run_id
    }}
  cancel-in-progress: ${{ github.event.action == 'synchronize' }}

env:
  CORDON_BOT_ENABLED: ${{ vars.CORDON_BOT_ENABLED }}
  CORDON_BOT_LOGIN: ${{ vars.CORDON_BOT_LOGIN }}
  CORDON_BOT_MENTION: ${{ vars.CORDON_BOT_MENTION || 'cordon' }}

# The bot tells its own jobs from your CI by the "cordon-bot" in their names.
jobs:
  gate:
    name: cordon-bot gate
    # No runner starts for an event that cannot concern the bot. Reviews of a fork come without secrets; the next run
    # for the item, or the sweep, answers them.
    if: >-
      vars.CORDON_BOT_ENABLED == 'true'
      && !(github.event.sender.type == 'Bot' && (github.event.issue || github.event.pull_request)
           && (!github.event.review || github.event.sender.login == vars.CORDON_BOT_LOGIN))
      && !(startsWith(github.event_name, 'pull_request_review')
           && github.event.pull_request.head.repo.full_name != github.repository)
      && !(github.event.workflow_run && !github.event.workflow_run.pull_requests[0]
           && !startsWith(github.event.workflow_run.event, 'pull_request'))
      && (!(github.event.comment || github.event.review.state == 'commented')
          || startsWith(github.event.comment.body || github.event.review.body, '/')
          || contains(github.event.comment.body || github.event.review.body,
                      format('@{0}', vars.CORDON_BOT_MENTION || 'cordon'))
          || github.event.issue.pull_request && contains(github.event.issue.labels.*.name, 'stale')
          || github.event.review && contains(github.event.pull_request.labels.*.name, 'ai-loop'))
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      actions: read
      checks: read
      contents: write
      issues: write
      pull-requests: write
      statuses: read
    outputs:
      mode: ${{ steps.gate.outputs.mode }}
      ref: ${{ steps.gate.outputs.ref }}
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
      - if: steps.gate.outputs.mode && steps.gate.outputs.number
        uses: OWNER/cordon/bot/actions/start@v0
        with:
          key: ${{ steps.gate.outputs.key }}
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
          mode: ${{ needs.gate.outputs.mode }}
          sudo: ${{ steps.cordon.outputs.sudo }}
          read-token: ${{ secrets.CORDON_BOT_READ_TOKEN }}
        # For Bedrock, Vertex or Foundry, put Claude Code's usual variables here. Keyless ones need the job's id-token.
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          CLAUDE_CODE_OAUTH_TOKEN: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
          CF_AIG_TOKEN: ${{ secrets.CF_AIG_TOKEN }}
          CF_ACCOUNT_ID: ${{ vars.CF_ACCOUNT_ID }}
          CF_GATEWAY_ID: ${{ vars.CF_GATEWAY_ID }}

  post:
    name: cordon-bot post
    needs: [gate, analyze]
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
          ref: ${{ needs.gate.outputs.ref }}
          read-token: ${{ secrets.CORDON_BOT_READ_TOKEN }}
          app-id: ${{ vars.CORDON_BOT_APP_ID }}
          app-key: ${{ secrets.CORDON_BOT_APP_KEY }}
