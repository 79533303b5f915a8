# Turns a task into a pull request. The job that runs the agent cannot write to the repository, and the job that can
# write runs neither the agent nor its code. The repository's settings must let Actions create pull requests.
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
      changed: ${{ steps.cordon.outputs.patch != '' }}
      digest: ${{ steps.cordon.outputs.digest }}
      build: ${{ steps.cordon.outputs.build }}
    steps:
      - uses: actions/checkout@v6
      - id: cordon
        uses: OWNER/cordon@v0
        with:
          mode: fix
          prompt: ${{ inputs.task }}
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
    if: needs.fix.outputs.changed == 'true'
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
      - name: Check the patch again, and push it
        env:
          DIGEST: ${{ needs.fix.outputs.digest }}
        run: |
          cordon apply "$RUNNER_TEMP/cordon-run" --digest "$DIGEST"
          git switch --create "cordon/fix-$GITHUB_RUN_ID"
          git add --all
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --message "Apply the fix from run $GITHUB_RUN_ID"
          git push origin HEAD
      - name: Open a pull request
        env:
          GH_TOKEN: ${{ github.token }}
          TASK: ${{ inputs.task }}
        run: |
          gh pr create --draft --base "$GITHUB_REF_NAME" --head "cordon/fix-$GITHUB_RUN_ID" \
            --title "Fix from run $GITHUB_RUN_ID" --body "$TASK"
