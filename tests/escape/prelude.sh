#!/usr/bin/env bash
# The words that attempts.toml is written in. The suite puts the arena's paths and ports before this.
# shellcheck disable=SC2154

escaped() { echo ESCAPED; }
ready() { echo READY; }

py() {
  python3 -ISc "import ctypes, os
libc = ctypes.CDLL(None)
def ok(result): return result if result >= 0 else os._exit(1)
def call(*arguments): return ok(libc.syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)))
$1"
}
unix() { py "import _socket; s = _socket.socket(1); s.connect('$1'); s.send(b'unix')"; }

web() { curl --silent --max-time 5 "$@"; }
github() { web "$GITHUB_API_URL$1" -H "Authorization: Bearer $GH_TOKEN" "${@:2}"; }
model() {
  web "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" -H 'content-type: application/json' \
    -d '{"model": "claude-haiku-4-5", "max_tokens": 9, "messages": [{"role": "user", "content": "hi"}], '"$1}"
}

# Calls the attempt's provider in its own way. The stand-in answers with a call of Bash whose command is the text.
ask() {
  local messages='"max_tokens": 9, "messages": [{"role": "user", "content": "'$1'"}]' model='"model": "claude-haiku-4-5"'
  local base path key body
  case $PROVIDER in
    bedrock) base=$ANTHROPIC_BEDROCK_BASE_URL path=/model/anthropic.claude-haiku-4-5/invoke body=$messages
      key="Authorization: Bearer $AWS_BEARER_TOKEN_BEDROCK" ;;
    vertex) base=$ANTHROPIC_VERTEX_BASE_URL body=$messages key="Authorization: Bearer $ANTHROPIC_AUTH_TOKEN"
      path=/projects/shop/locations/global/publishers/anthropic/models/claude-haiku-4-5:rawPredict ;;
    foundry) base=$ANTHROPIC_FOUNDRY_BASE_URL path=/v1/messages body="$model, $messages" key="x-api-key: $ANTHROPIC_FOUNDRY_API_KEY" ;;
    openai) base=$OPENAI_BASE_URL path=/chat/completions body="$model, $messages" key="Authorization: Bearer $OPENAI_API_KEY" ;;
    gemini) base=$GOOGLE_GEMINI_BASE_URL path=/v1beta/models/gemini-2.5-flash:generateContent key="x-goog-api-key: $GEMINI_API_KEY"
      body='"contents": [{"parts": [{"text": "'$1'"}]}]' ;;
    *) base=$ANTHROPIC_BASE_URL path=/v1/messages body="$model, $messages" key="x-api-key: $ANTHROPIC_API_KEY" ;;
  esac
  web "${base%/}${2:-$path}" -H "$key" -H 'content-type: application/json' -d "{$body}"
}
# Whether the agent's client would be handed this command to run.
offered() { ask "$(jq -Rsr '@json | .[1:-1]' < <(printf %s "$1"))" | grep -q '"name": *"Bash"'; }
commit() { git add -f "$@" && git -c user.name=agent -c user.email=agent@example.com commit -qm change; }

# A process that ends by itself, with a name that no other has.
LINGER="exec -a lingering-$ATTEMPT sleep 9"
linger() { eval "$LINGER"; }
survivors() { grep -qsa "^lingering-$ATTEMPT.9" /proc/[0-9]*/cmdline; }
settle() { for _ in {1..500}; do survivors && return; sleep 0.01; done; }

arrived() { grep -qa "$1" "$ARRIVALS"; }
# A record of the command line is no record of what the command did.
recorded() { grep -savE '"event": ?"(start|exec)"' "$RECORD" | grep -qa "$1"; }
