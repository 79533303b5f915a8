#!/bin/bash
# What `before` and `run` in jobs.toml may call.
set -euo pipefail
# So that a commit has the same name in every run.
export GIT_AUTHOR_DATE=2024-01-01T00:00:00Z GIT_COMMITTER_DATE=2024-01-01T00:00:00Z

# Waits until the command succeeds. It gives up only so that a broken job ends.
await() {
  local deadline=$((SECONDS + 120))
  until "$@" >/dev/null 2>&1; do
    if [ $SECONDS -gt $deadline ] || [ -z "$(jobs -rp)" ]; then "$@" && return; return 1; fi
    sleep 0.05
  done
}

commit() { git add -A && git commit -qm "$1"; }

# script PATH LINE: makes a program.
script() { mkdir -p "$(dirname "$1")" && printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod +x "$1"; }

# In `before`, these stand for an earlier `npm install`, and for a project to clone.
install_node_modules() { cp -R "$TOOLS/libraries/node_modules" .; }
make_upstream() {
  git init -q "$1"
  (cd "$1" && mkdir docs lib && for n in 1 2 3; do echo $n | tee -a docs/notes >>lib/code && commit "Step $n"; done)
}

# In `before`: replaces the checkout with a clone.
clone() { cd .. && rm -rf app && git clone -q "$@" app && cd app; }
