# Turns a task into a pull request, if the fix passes your tests. The job that runs the agent cannot write to the
# repository, and the job that can write runs neither the agent nor its code. Put in your own set-up and check, which
# `cordon init` works out. The repository's settings must let Actions create pull requests.
name: Fix
on:
  workflow_dispatch:
    inputs:
      task:
        description: What to fix
        required: true
permissions: {}
jobs:
  fix:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    outputs:
      verified: ${{ steps.cordon.outputs.verified }}
      digest: ${{ steps.cordon.outputs.digest }}
      build: ${{ steps.cordon.outputs.build }}
    steps:
      - uses: actions/checkout@v6
      - id: cordon
        uses: OWNER/cordon@v0
        with:
          mode: fix
          prompt: ${{ inputs.task }}
          setup: npm ci
          setup-hosts: "@npm"
          setup-key: package-lock.json
          check: npm test
          budget: 10
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
      - if: always() && steps.cordon.outputs.run-folder != ''
        uses: actions/upload-artifact@v7
        with:
          name: cordon-run
          path: ${{ steps.cordon.outputs.run-folder }}
          include-hidden-files: true

  propose:
    needs: fix
    if: needs.fix.outputs.verified == 'true'
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/cordon@v0
        with:
          install-only: true
          claude-version: none
          build: ${{ needs.fix.outputs.build }}
      - uses: actions/download-artifact@v8
        with:
          name: cordon-run
          path: ${{ runner.temp }}/cordon-run
      - name: Check the agent's commits again, and push them
        env:
          DIGEST: ${{ needs.fix.outputs.digest }}
        run: |
          cordon apply "$RUNNER_TEMP/cordon-run" --digest "$DIGEST" --branch "cordon/fix-$GITHUB_RUN_ID"
          git push origin "cordon/fix-$GITHUB_RUN_ID"
      - name: Open a pull request
        env:
          GH_TOKEN: ${{ github.token }}
          TASK: ${{ inputs.task }}
        run: |
          gh pr create --draft --base "$GITHUB_REF_NAME" --head "cordon/fix-$GITHUB_RUN_ID" \
            --title "Fix from run $GITHUB_RUN_ID" --body "$TASK"
