#!/usr/bin/env bash
# Turns the Action's inputs into cordon's arguments. Each input stays data: none is evaluated or printed.
# shellcheck disable=SC2153  # action.yml sets the INPUT_ variables
set -euo pipefail

refuse() {
  echo "::error title=cordon::$1" >&2
  exit 125
}

# is_on INPUT VALUE. A misspelt value must not pass for either answer.
is_on() {
  case ${2,,} in
    true) return 0 ;;
    false | "") return 1 ;;
    *) refuse "$1 takes true or false" ;;
  esac
}

# option NAME VALUE
option() {
  if [ -n "$2" ]; then arguments+=("$1" "$2"); fi
}

# ask_github PATH TYPE. The token goes through a pipe, since any process can read a command line.
ask_github() {
  printf 'Authorization: Bearer %s\n' "${GH_TOKEN:-}" |
    curl --disable --silent --show-error --fail --retry 3 --max-time 60 --header @- --header "Accept: $2" \
      "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/$1"
}

# hosts OPTION LIST
hosts() {
  local host list
  IFS=$' \t\r\n,' read -r -d '' -a list <<<"$2" || true
  for host in "${list[@]}"; do option "$1" "$host"; done
}

# script OPTION TEXT. As in a workflow's own steps, the first line that fails ends it.
script() {
  local text=${2%$'\n'}
  if [[ $text == *$'\n'* ]]; then text=$'set -e\n'$text; fi
  option "$1" "$text"
}

add_setup_and_check() {
  local file
  script --setup "$INPUT_SETUP"
  script --check "$INPUT_CHECK"
  hosts --setup-host "$INPUT_SETUP_HOSTS"
  while IFS=$' \t\r' read -r file; do option --setup-key "$file"; done <<<"$INPUT_SETUP_FILES"
  # The checkout may be a fork's, so only GitHub can say what the default branch holds.
  if [ -n "$CORDON_CACHE_DIR" ]; then
    CORDON_DEFAULT_BRANCH=$(ask_github commits/HEAD application/vnd.github.sha 2>/dev/null | grep -Eom 1 '[0-9a-f]{40,}' || echo none)
    export CORDON_DEFAULT_BRANCH
  fi
}

# trusted_file INPUT PATH. The checkout may be a pull request's; without a ref, the API serves the default branch.
trusted_file() {
  [ -n "$2" ] || return 0
  local path=${2#./} file=$work/$1
  [[ /$path/ != *//* && /$path/ != */./* && /$path/ != */../* ]] || refuse "$1 takes a path from the top of the repository"
  path=$(jq --null-input --raw-output --arg path "$path" '$path | split("/") | map(@uri) | join("/")')
  ask_github "contents/$path" application/vnd.github.raw+json >"$file" ||
    refuse "cannot read the $1 from the default branch: merge it there first, and give the job 'contents: read'"
  # For a folder, the API sends a listing and no error.
  if jq --exit-status --slurp '.[0][0].git_url' "$file" >/dev/null 2>&1; then refuse "$1 takes a file, not a folder"; fi
  arguments+=("--$1" "$file")
}

take_tokens() {
  local input
  # An input of a cloud chooses that cloud.
  if [ -z "$INPUT_PROVIDER" ] && [ "$agent" = claude ]; then
    if [ -n "$INPUT_AWS_ROLE_ARN$INPUT_AWS_BEARER_TOKEN_BEDROCK" ]; then arguments+=(--provider bedrock); fi
    if [ -n "$INPUT_ANTHROPIC_VERTEX_PROJECT_ID" ]; then arguments+=(--provider vertex); fi
    if [ -n "$INPUT_ANTHROPIC_FOUNDRY_RESOURCE$INPUT_ANTHROPIC_FOUNDRY_API_KEY" ]; then arguments+=(--provider foundry); fi
  fi
  if [ -n "$INPUT_COMMAND" ] && [ -n "$INPUT_OPENAI_API_KEY" ]; then arguments+=(--provider openai); fi
  if [ -n "$INPUT_COMMAND" ] && [ -n "$INPUT_GEMINI_API_KEY" ]; then arguments+=(--provider gemini); fi
  hosts --provider "$INPUT_PROVIDER"
  for input in "${!INPUT_@}"; do
    [[ $input =~ ^INPUT_(ANTHROPIC|AWS|CF|CLAUDE|CLOUD|GEMINI|GH|OPENAI)_ ]] || continue
    if [ -n "${!input}" ]; then export "${input#INPUT_}=${!input}"; fi
    unset "$input"
  done
}

add_common_options() {
  local path
  option --out "$work/run"
  option --mode "$INPUT_MODE"
  option --budget "$INPUT_BUDGET"
  option --timeout "$INPUT_TIMEOUT"
  trusted_file policy "$INPUT_POLICY"
  # The agent must not edit the checkout's copies of what steers later runs.
  for path in "$INPUT_POLICY" "$INPUT_INSTRUCTIONS" "$INPUT_SCHEMA"; do
    path=${path#./}
    option --protect "${path:+/${path//[][*?\\ ]/?}}"
  done
  hosts --allow-host "$INPUT_ALLOW_HOSTS"
  is_on apply "$INPUT_APPLY" || arguments+=(--no-apply)
  if is_on fail-on-deny "$INPUT_FAIL_ON_DENY"; then arguments+=(--fail-on-deny); fi
  if [ -n "$CORDON_SUDO" ]; then arguments+=(--sudo); fi
}

add_agent() {
  [ -n "$INPUT_PROMPT" ] || refuse "give a prompt or a command, or set install-only to true"
  [ "$agent" = claude ] || [ -z "$INPUT_SKILLS" ] || refuse "skills are only for Claude Code"
  arguments=("$agent" "${arguments[@]}" --prompt-file "$work/prompt")
  option --model "$INPUT_MODEL"
  option --skills "${INPUT_SKILLS:+$(cd "$GITHUB_WORKSPACE" && realpath --no-symlinks --canonicalize-missing -- "$INPUT_SKILLS")}"
  trusted_file instructions "$INPUT_INSTRUCTIONS"
  trusted_file schema "$INPUT_SCHEMA"
  [ -n "$INPUT_EFFORT" ] || return 0
  case $agent in
    claude) arguments+=(-- "--effort=$INPUT_EFFORT") ;;
    codex) arguments+=(-- "--config=model_reasoning_effort=$INPUT_EFFORT") ;;
    *) refuse "effort is only for Claude Code and Codex" ;;
  esac
}

add_command() {
  local line=${INPUT_COMMAND%$'\n'} words
  [[ $line != *$'\n'* ]] || refuse "command takes one line; for a script, name a shell and a file"
  [ -z "$INPUT_MODEL$INPUT_EFFORT$INPUT_INSTRUCTIONS$INPUT_SCHEMA$INPUT_SKILLS" ] ||
    refuse "model, effort, instructions, schema and skills are for Claude Code, Codex or Gemini CLI; give a command its own options"
  # xargs honours quotes and expands nothing.
  xargs --no-run-if-empty printf '%s\0' <<<"$line" >"$work/words" || refuse "command has an unmatched quote"
  mapfile -d '' words <"$work/words"
  arguments=(run "${arguments[@]}" -- "${words[@]}")
}

# A pull request can turn a folder of its checkout into a link to any other on the runner.
enter_workspace() {
  local folder=$INPUT_WORKSPACE written real
  [[ $folder == /* ]] || folder=$GITHUB_WORKSPACE/$folder
  [ -d "$folder" ] || refuse "workspace names no folder; check the repository out first"
  written=$(realpath --no-symlinks --relative-base "$GITHUB_WORKSPACE" "$folder")
  real=$(realpath --relative-base "$GITHUB_WORKSPACE" "$folder")
  [[ $written == /* || $written == "$real" ]] || refuse "workspace leads through a symlink; name the folder itself"
  cd -P "$folder"
}

# Follows the result until standard input ends, which it does when cordon exits.
show_result() {
  trap '' INT TERM
  cat <&0 &
  tail --bytes=+1 --follow --sleep-interval=0.05 --pid=$! "$work/result" &
  wait
}

work=$(mktemp -d "$RUNNER_TEMP/cordon-XXXXXX")
printf '%s' "$INPUT_PROMPT" >"$work/prompt"
arguments=()
agent=${INPUT_AGENT:-claude}
[[ $agent =~ ^(claude|codex|gemini)$ ]] || refuse "agent takes claude, codex or gemini; start any other with command"
take_tokens
add_common_options
add_setup_and_check
if [ -n "$INPUT_COMMAND" ]; then add_command; else add_agent; fi
enter_workspace
echo "run-folder=$work/run" >>"$GITHUB_OUTPUT"
# The runner's signals go to this process, so it becomes cordon. Only a file gets the result byte for byte.
: >"$work/result"
exec cordon "${arguments[@]}" <"$work/prompt" 3> >(show_result) >"$work/result"
