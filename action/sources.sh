#!/usr/bin/env bash
# Prints one digest of all the files that the programs are built from.
set -euo pipefail
cd "$(dirname "$0")/.."
find . \( -path './.*' -o -path ./build -o -path ./docs -o -path ./tests -o -path ./action/release.json \) -prune \
  -o -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum | cut -c 1-64
