# shellcheck shell=bash
# uv knows the digest of each Python, so a stand-in's file is downloaded whole and then rejected.
publish() {
  local url
  url=$("$TOOLS/clients/bin/uv" python list cpython@3.12 --only-downloads --output-format json | jq -r '.[0].url')
  local release=${url#*/download/}
  put python/bin/python3 </dev/null
  tar cz -C "$SERVED" python | github_release astral-sh/python-build-standalone 162334160 "$release"
  # This sends it on to GitHub, where older versions start.
  reply "https://releases.astral.sh/github/python-build-standalone/releases/download/$release" '{"status": 404}'
}

first_run() { shows 'Hash mismatch' "$TOOLS/clients/bin/uv" python install cpython@3.12; }
