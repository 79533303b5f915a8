#!/usr/bin/env bash
# Rebases the layers that the file "layers" beside it lists, from the bottom up, and leaves them in a bundle.
# It stops with status 3 at a conflict. Run again, it goes on from there.
set -euo pipefail
layers=$(dirname "$0")/layers

# With "scissors", a message's lines that start with "#" are kept.
rebase() { GIT_EDITOR=true git -c merge.conflictStyle=diff3 -c commit.cleanup=scissors rebase "$@" || stop; }

stop() {
  git rev-parse --quiet --verify REBASE_HEAD >/dev/null || exit 1
  echo "Stopped at a conflict in:"
  git diff --name-only --diff-filter=U
  exit 3
}

if [ -d .git/rebase-merge ]; then rebase --continue; fi

branches=()
while read -r branch onto old_base old_head; do
  if [ ${#branches[@]} = 0 ]; then bottom=$onto; fi
  branches+=("$branch")
  if git show-ref --quiet --verify "refs/heads/$branch"; then continue; fi
  git checkout --quiet -b "$branch" "$old_head"
  rebase --quiet --onto "$onto" "$old_base"
done <"$layers"

git bundle create --quiet "$CORDON_OUTPUT/rebased.bundle" "${branches[@]}" --not "$bottom"
echo "Rebased."
