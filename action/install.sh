#!/usr/bin/env bash
# Puts cordon, cordon-bot and Claude Code on a runner's PATH.
# With the argument "plan", only says where cordon will come from, for the steps that restore a build.
set -euo pipefail
# Not the checkout, whose .npmrc could send npm elsewhere.
cd "$(dirname "$0")/.."

refuse() {
  echo "::error title=cordon::$1" >&2
  exit 125
}

[ "$(uname -s)" = Linux ] || refuse "cordon needs a Linux runner"
claude_version=${CORDON_CLAUDE_VERSION:-none}
[[ $claude_version =~ ^(none|[0-9]+\.[0-9]+\.[0-9]+)$ ]] ||
  refuse "claude-version takes an exact version such as 2.1.358, or none"
[[ ${CORDON_BUILD:-} =~ ^([0-9a-f]{64})?$ ]] || refuse "build takes the output of that name from an earlier job"
for tool in curl jq; do command -v $tool >/dev/null || refuse "the Action needs $tool; install it in an earlier step"; done

sources=$(action/sources.sh)
# shellcheck source=/dev/null
key=cordon-$(. /etc/os-release && echo "$ID-${VERSION_ID:-}")-$(uname -m)-${sources:0:20}
folder=$RUNNER_TOOL_CACHE/cordon/$key
archive=$RUNNER_TEMP/$key/cordon.tar.gz

# A ref that was branched off a release has its digests too, but other sources.
release() { jq --exit-status --raw-output --arg sources "$sources" "select(.sources == \$sources) | $1" action/release.json 2>/dev/null; }
file=cordon-$(release .version || true)-linux-$(uname -m).tar.gz
released=$(release ".sha256[\"$file\"]") || released=

if [ "${1:-}" = plan ]; then
  printf 'key=%s\nfolder=%s\n' "$key" "${archive%/*}"
  if [ -n "$released" ] || [ -e "$folder/complete" ]; then
    echo restore=nothing
  elif [ -n "${CORDON_BUILD:-}" ]; then
    echo restore=artifact
  else
    echo restore=cache
  fi
  exit
fi

digest_of_archive() { sha256sum <"$archive" | cut -c 1-64; }

download() {
  curl --disable --silent --show-error --fail --location --retry 2 --connect-timeout 10 --max-time 300 \
    --output "$archive" "$(release .url)/$file"
}

# build WHY
build() {
  echo "::notice title=cordon::Building cordon from source, which takes some minutes, because $1."
  scripts/build
  cpack --config build/CPackConfig.cmake -G TGZ -B build/packages -D CPACK_PACKAGE_FILE_NAME=cordon >/dev/null
  mv build/packages/cordon.tar.gz "$archive"
  echo "built=$(digest_of_archive)" >>"$GITHUB_OUTPUT"
}

install_cordon() {
  mkdir -p "${archive%/*}"
  if [ -n "$released" ] && download; then
    [ "$(digest_of_archive)" = "$released" ] || refuse "the downloaded $file is not the one that this version of the Action names"
  elif [ -n "$released" ]; then
    build "its release could not be downloaded"
  elif [ ! -e "$archive" ]; then
    build "this ref is not a release for $(uname -m). A release's tag is ready in seconds"
  elif [ -n "${CORDON_BUILD:-}" ] && [ "$(digest_of_archive)" != "$CORDON_BUILD" ]; then
    refuse "the artifact is not the build that the earlier job made"
  fi
  mkdir -p "$folder"
  tar --extract --file "$archive" --directory "$folder" --strip-components 1 --no-same-owner
  touch "$folder/complete"
}

install_claude() {
  local package
  command -v npm >/dev/null || refuse "Claude Code comes from npm, which this runner lacks; add actions/setup-node first"
  package=@anthropic-ai/claude-code-linux-$(node --print process.arch)
  npm install --prefix "$claude" --ignore-scripts --no-audit --no-fund --no-package-lock --no-update-notifier \
    --loglevel=error "$package@$claude_version" >/dev/null
  mkdir -p "$claude/bin"
  ln -sf "../node_modules/$package/claude" "$claude/bin/claude"
}

# A job that runs another command needs Claude Code only if it names it.
if [[ -n ${CORDON_COMMAND:-} && $CORDON_COMMAND != *claude* ]]; then claude_version=none; fi
claude=$RUNNER_TOOL_CACHE/cordon/claude-$claude_version
fetching=
if [ "$claude_version" != none ]; then
  echo "$claude/bin" >>"$GITHUB_PATH"
  if [ ! -e "$claude/bin/claude" ]; then
    install_claude &
    fetching=$!
  fi
fi
[ -e "$folder/complete" ] || install_cordon
echo "$folder/bin" >>"$GITHUB_PATH"

# Ubuntu 24.04, for one, does not let the runner's user build a sandbox.
passes() { "$folder/bin/cordon" doctor "$@" >/dev/null 2>&1; }
if [ "$(id -u)" != 0 ] && ! passes && passes --sudo; then echo sudo=--sudo >>"$GITHUB_OUTPUT"; fi
[ -z "$fetching" ] || wait "$fetching" || refuse "cannot fetch Claude Code $claude_version from npm"
