#!/usr/bin/env bash
# Writes the job summary and the Action's outputs, however the run ended.
set -euo pipefail
result=$(dirname "$RUN_FOLDER")/result

if [ ! -s "$RUN_FOLDER/audit.jsonl" ]; then
  echo "cordon stopped before the agent started; the step's log says why." >>"$GITHUB_STEP_SUMMARY"
  printf 'outcome=error\ncost=0\n' >>"$GITHUB_OUTPUT"
  exit
fi

cordon audit show "$RUN_FOLDER" --format markdown >>"$GITHUB_STEP_SUMMARY"
cordon audit show "$RUN_FOLDER" --format html >"$RUN_FOLDER/report.html"
# The agent cannot guess this, so its answer cannot end the value early and set other outputs.
delimiter=$(</proc/sys/kernel/random/uuid)
{
  cordon audit show "$RUN_FOLDER" --format json | jq --raw-output '"outcome=\(.outcome)\ncost=\(.cost_usd)\ndigest=\(.digest)"'
  if [ -s "$RUN_FOLDER/changes.patch" ]; then echo "patch=$RUN_FOLDER/changes.patch"; fi
  echo "result-file=$result"
  printf 'result<<%s\n%s\n%s\n' "$delimiter" "$(head -c 100000 "$result" | tr -d '\0')" "$delimiter"
} >>"$GITHUB_OUTPUT"
