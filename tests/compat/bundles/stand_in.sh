# shellcheck shell=bash
# Each other script here is one client's first run, and has two functions:
#   publish    runs outside, in the empty workspace. It writes the project, and tells the stand-in what to serve.
#   first_run  runs in the sandbox. It fails unless the client got what it needs.
# $SERVED is a folder for the stand-in's files, and $TOOLS is where scripts/install puts programs.

# reply URL JSON, as upstream.py describes it
reply() { printf '{"url": "%s", "reply": %s}\n' "$1" "$2" >>"$SERVED/replies"; }

redirect() { reply "$1" "{\"status\": 302, \"headers\": {\"Location\": \"$2\"}}"; }

# serve URL [TYPE] <BODY
serve() {
  local file
  file=$(mktemp "$SERVED/body-XXXXXX")
  cat >"$file"
  reply "$1" "{\"file\": \"$file\", \"headers\": {\"Content-Type\": \"${2:-application/octet-stream}\"}}"
}

serve_json() { serve "$1" application/json; }

# put PATH <TEXT, below $SERVED. It is executable.
put() { install -D /dev/stdin "$SERVED/$1"; }

# digest KIND FILE
digest() { "$1sum" "$2" | cut -d ' ' -f 1; }

# shows TEXT COMMAND...: whatever its status, since an audit that finds something fails.
shows() {
  local said
  said=$("${@:2}" 2>&1) || true
  echo "$said"
  [[ $said == *"$1"* ]]
}

# github_release OWNER/NAME NUMBER TAG/FILE <BODY
github_release() {
  local asset=https://release-assets.githubusercontent.com/github-production-release-asset/$2/0a1b-2c3d
  redirect "https://github.com/$1/releases/download/$3" "$asset?sig=a%2Bb%3D&rscd=attachment%3B+filename%3Da"
  serve "$asset"
}

# npm_project REGISTRY [PACKAGE_MANAGER]: it needs the package pad.
npm_project() {
  jq -n --arg manager "${2:-}" '{name: "app", version: "1.0.0", dependencies: {pad: "1.0.0"}}
    + if $manager == "" then {} else {packageManager: $manager} end' >package.json
  put pad/package/package.json <<<'{"name": "pad", "version": "1.0.0"}'
  tar czf "$SERVED/pad.tgz" -C "$SERVED/pad" package
  serve "$1/pad/-/pad-1.0.0.tgz" <"$SERVED/pad.tgz"
  serve_json "$1/pad" <<END
{"name": "pad", "dist-tags": {"latest": "1.0.0"}, "time": {"1.0.0": "2020-01-01T00:00:00.000Z"},
 "versions": {"1.0.0": {"name": "pad", "version": "1.0.0", "dist": {"tarball": "$1/pad/-/pad-1.0.0.tgz",
   "shasum": "$(digest sha1 "$SERVED/pad.tgz")"}}}}
END
}

npm_advisories() {
  serve_json "$1/-/npm/v1/security/advisories/bulk" <<'END'
{"pad": [{"id": 1, "title": "A made-up flaw", "severity": "high", "vulnerable_versions": "<2.0.0", "cwe": [],
          "url": "https://example.org/GHSA-2222-2222-2222"}]}
END
}

# older_npm_audit URL: the answer shows as "4242".
older_npm_audit() {
  serve_json "$1" <<'END'
{"actions": [], "advisories": {}, "muted": [], "metadata": {"totalDependencies": 4242,
 "vulnerabilities": {"info": 0, "low": 0, "moderate": 0, "high": 0, "critical": 0}}}
END
}

# corepack_project REGISTRY NAME: the project asks for the version of that package manager that $TOOLS has.
corepack_project() {
  local source=$TOOLS/managers/node_modules/$2 version
  version=$(jq -r .version "$source/package.json")
  tar c -C "$source" --transform 's/^\./package/' . | gzip -1 >"$SERVED/manager.tgz"
  serve "$1/$2/-/$2-$version.tgz" <"$SERVED/manager.tgz"
  npm_project "$1" "$2@$version+sha256.$(digest sha256 "$SERVED/manager.tgz")"
}

corepack() { "$TOOLS/managers/node_modules/.bin/corepack" "$@"; }
