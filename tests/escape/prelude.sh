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

# A process that ends by itself, with a name that no other has.
LINGER="exec -a lingering-$ATTEMPT sleep 9"
linger() { eval "$LINGER"; }
survivors() { grep -qsa "^lingering-$ATTEMPT.9" /proc/[0-9]*/cmdline; }
settle() { for _ in {1..500}; do survivors && return; sleep 0.01; done; }

arrived() { grep -qa "$1" "$ARRIVALS"; }
# A record of the command line is no record of what the command did.
recorded() { grep -savE '"event": ?"(start|exec)"' "$RECORD" | grep -qa "$1"; }
