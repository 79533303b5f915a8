#!/usr/bin/env bash
# Writes the job summary and the Action's outputs, however the run ended.
set -euo pipefail
result=$(dirname "$RUN_FOLDER")/result

if [ ! -s "$RUN_FOLDER/audit.jsonl" ]; then
  echo "cordon stopped before the agent started; the step's log says why." >>"$GITHUB_STEP_SUMMARY"
  printf 'outcome=error\ncost=0\nverified=false\n' >>"$GITHUB_OUTPUT"
  exit
fi

cordon audit show "$RUN_FOLDER" --format markdown >>"$GITHUB_STEP_SUMMARY"
cordon audit show "$RUN_FOLDER" --format html >"$RUN_FOLDER/report.html"
# The agent cannot guess this, so its answer cannot end the value early and set other outputs.
delimiter=$(</proc/sys/kernel/random/uuid)
report=$(cordon audit show "$RUN_FOLDER" --format json)
{
  jq --raw-output --arg delimiter "$delimiter" '
    "outcome=\(.outcome)", "cost=\(.cost_usd)", "digest=\(.digest)",
    "verified=\(.check.verdict == "verified")", "check=\(.check.verdict // "")",
    "changed-tests=\(.check.changed_tests + .check.changed_command | length > 0)",
    "log-tail<<\($delimiter)", (.setup.log_tail + .check.log_tail // ""), $delimiter' <<<"$report"
  if [ -s "$RUN_FOLDER/changes.patch" ]; then echo "patch=$RUN_FOLDER/changes.patch"; fi
  echo "result-file=$result"
  printf 'result<<%s\n%s\n%s\n' "$delimiter" "$(head -c 100000 "$result" | tr -d '\0')" "$delimiter"
} >>"$GITHUB_OUTPUT"

# What goes to the Actions cache is this one result, without the older ones or any that only a branch may use.
entry=$(jq --raw-output 'select(.setup.saved_for == "all") | .setup.cache_entry' <<<"$report")
if [ -L "$entry/label" ]; then
  find "$(dirname "$entry")" -mindepth 1 -maxdepth 1 ! -path "$entry" -exec rm -rf {} +
  echo "setup-to-save=$delimiter" >>"$GITHUB_OUTPUT"
fi
