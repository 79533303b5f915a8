#!/usr/bin/env bash
# Puts cordon, cordon-bot and the agent on a runner's PATH.
# With the argument "plan", only says where cordon will come from, for the steps that restore a build.
set -euo pipefail
# Not the checkout, whose .npmrc could send npm elsewhere.
cd "$(dirname "$0")/.."

refuse() {
  echo "::error title=cordon::$1" >&2
  exit 125
}

[ "$(uname -s)" = Linux ] || refuse "cordon needs a Linux runner"
agent=${CORDON_AGENT:-claude}
case $agent in
  claude) title="Claude Code" input=claude-version version=${CORDON_CLAUDE_VERSION:-none} ;;
  codex) title=Codex input=agent-version version=${CORDON_AGENT_VERSION:-0.177.4} package=@openai/codex ;;
  gemini) title="Gemini CLI" input=agent-version version=${CORDON_AGENT_VERSION:-0.72.0} package=@google/gemini-cli ;;
  *) refuse "agent takes claude, codex or gemini; start any other with command" ;;
esac
[[ $version =~ ^(none|[0-9]+\.[0-9]+\.[0-9]+)$ ]] || refuse "$input takes an exact version such as 2.1.358, or none"
[ "$agent" != claude ] || [ -z "${CORDON_AGENT_VERSION:-}" ] || refuse "Claude Code's version goes in claude-version"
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

install_agent() {
  local program=.bin/$agent
  command -v npm >/dev/null || refuse "$title comes from npm, which this runner lacks; add actions/setup-node first"
  if [ "$agent" = claude ]; then
    package=@anthropic-ai/claude-code-linux-$(node --print process.arch)
    program=$package/claude
  fi
  npm install --prefix "$agents_folder" --ignore-scripts --no-audit --no-fund --no-package-lock --no-update-notifier \
    --loglevel=error "$package@$version" >/dev/null
  mkdir -p "$agents_folder/bin"
  ln -sf "../node_modules/$program" "$agents_folder/bin/$agent"
}

# A job that runs another command needs the agent only if it names it.
if [[ -n ${CORDON_COMMAND:-} && $CORDON_COMMAND != *"$agent"* ]]; then version=none; fi
agents_folder=$RUNNER_TOOL_CACHE/cordon/$agent-$version
fetching=
if [ "$version" != none ]; then
  echo "$agents_folder/bin" >>"$GITHUB_PATH"
  if [ ! -e "$agents_folder/bin/$agent" ]; then
    install_agent &
    fetching=$!
  fi
fi
[ -e "$folder/complete" ] || install_cordon
echo "$folder/bin" >>"$GITHUB_PATH"

# Ubuntu 24.04, for one, does not let the runner's user build a sandbox.
passes() { "$folder/bin/cordon" doctor "$@" >/dev/null 2>&1; }
if [ "$(id -u)" != 0 ] && ! passes && passes --sudo; then echo sudo=--sudo >>"$GITHUB_OUTPUT"; fi
[ -z "$fetching" ] || wait "$fetching" || refuse "cannot fetch $title $version from npm"
