# shellcheck shell=bash
# Go runs a toolchain only if the checksum database vouches for it, so the stand-in has a database and a key of its own.
publish() {
  local module=golang.org/toolchain version
  version=v0.0.1-go1.99.0.linux-$("$TOOLS/clients/bin/go" env GOARCH)
  local stored=https://storage.googleapis.com/proxy-golang-org-prod/0a1b-golang.org:toolchain-$version.zip
  put "$module@$version/bin/go" <<<$'#!/bin/sh\necho a made-up go'
  for file in bin/gofmt pkg/tool/compile lib/time/zones; do put "$module@$version/$file" </dev/null; done
  redirect "https://proxy.golang.org/$module/@v/$version.zip" "$stored?Signature=a%2Fb"
  printf 'module app\n\ngo 1.99.0\n' >go.mod
  (
    cd "$SERVED" || exit
    zip -qrD - "$module@$version" | serve "$stored"
    find "$module@$version" -type f | sort | xargs sha256sum | openssl sha256 -binary | base64 >sum
    echo "$module $version h1:$(cat sum)" >record
    { printf '\0' && cat record; } | openssl sha256 -binary >leaf
    printf 'go.sum database tree\n1\n%s\n' "$(base64 leaf)" >tree
    openssl genpkey -algorithm ed25519 -out key
    { printf '\1' && openssl pkey -in key -pubout -outform DER | tail -c 32; } >public
    { echo sum.golang.org && cat public; } | openssl sha256 -binary >key-id
    { head -c 4 key-id && openssl pkeyutl -sign -rawin -inkey key -in tree; } >signature
    printf '0\n%s\n\n%s\n\n— sum.golang.org %s\n' "$(cat record)" "$(cat tree)" "$(base64 -w 0 signature)" |
      serve "https://sum.golang.org/lookup/$module@$version"
    serve https://sum.golang.org/tile/8/0/000.p/1 <leaf
    echo "sum.golang.org+$(od -An -tx1 -N4 key-id | tr -d ' ')+$(base64 public)"
  ) >database
}

first_run() { GOTOOLCHAIN=auto GOSUMDB=$(cat database) shows 'a made-up go' "$TOOLS/clients/bin/go" version; }
