#!/usr/bin/env bash
# Prints the folder for the set-up's results, and the start of their key in the Actions cache if they may have one.
set -euo pipefail
[ -n "$INPUT_POLICY$INPUT_SETUP_FILES" ] || exit 0
job=$(printf '%s\0' "$(uname -m)" "${ImageOS:-}" "$INPUT_POLICY" "$INPUT_SETUP" "$INPUT_SETUP_FILES" "$INPUT_WORKSPACE" | sha256sum)
echo "folder=$RUNNER_TEMP/cordon-setups-${job:0:16}"
echo "key=cordon-setup-${job:0:16}-"
