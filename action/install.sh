#!/usr/bin/env bash
# Puts cordon, cordon-bot and Claude Code on a runner's PATH, building and fetching only what is not there yet.
# With the argument "key", only prints the cache's key and folder.
set -euo pipefail
# Not the checkout, whose .npmrc could send npm elsewhere.
cd "$(dirname "$0")/.."

refuse() {
  echo "::error title=cordon::$1" >&2
  exit 125
}

[ "$(uname -s)" = Linux ] || refuse "cordon needs a Linux runner"
version=${CORDON_CLAUDE_VERSION:-none}
[[ $version =~ ^(none|[0-9]+\.[0-9]+\.[0-9]+)$ ]] || refuse "claude-version takes an exact version such as 2.1.358, or none"

sources=$(find . \( -path './.*' -o -path ./build -o -path ./docs -o -path ./tests \) -prune -o -type f -print0 |
  LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
# shellcheck source=/dev/null
system=$(. /etc/os-release && echo "$ID-${VERSION_ID:-}-$(uname -m)")
key=cordon-$system-${sources:0:20}-claude-$version
folder=$RUNNER_TOOL_CACHE/cordon/$key

if [ "${1:-}" = key ]; then
  printf 'key=%s\nfolder=%s\n' "$key" "$folder"
  if [ -e "$folder/complete" ]; then echo installed=true; fi
  exit
fi

install_claude() {
  local package
  package=@anthropic-ai/claude-code-linux-$(node --print process.arch)
  npm install --prefix "$folder/claude" --ignore-scripts --no-audit --no-fund --no-package-lock "$package@$version"
  ln -sf "../claude/node_modules/$package/claude" "$folder/bin/claude"
}

if [ ! -e "$folder/complete" ]; then
  scripts/build
  cmake --install build --prefix "$folder" --strip
  if [ "$version" != none ]; then install_claude; fi
  touch "$folder/complete"
  echo built=true >>"$GITHUB_OUTPUT"
fi
echo "$folder/bin" >>"$GITHUB_PATH"

# Ubuntu 24.04, for one, does not let the runner's user build a sandbox.
if [ "$(id -u)" != 0 ] && ! "$folder/bin/cordon" doctor >/dev/null 2>&1; then echo sudo=--sudo >>"$GITHUB_OUTPUT"; fi
