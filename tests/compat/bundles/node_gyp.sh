# shellcheck shell=bash
headers() {
  put "node-$2/include/node/node.h" <<<'// made up'
  put "node-$2/include/node/config.gypi" <<<'{}'
  tar czf "$SERVED/node-$2-headers.tar.gz" -C "$SERVED" "node-$2"
  serve "$1/$2/node-$2-headers.tar.gz" <"$SERVED/node-$2-headers.tar.gz"
  (cd "$SERVED" && sha256sum "node-$2-headers.tar.gz") | serve "$1/$2/SHASUMS256.txt"
}

publish() {
  headers https://nodejs.org/download/release "$(node --version)"
  headers https://nodejs.org/dist v16.0.0
  echo '{"scripts": {"headers": "node-gyp install && node-gyp install 16.0.0"}}' >package.json
}

first_run() {
  npm run headers
  grep 'made up' ~/.cache/node-gyp/{16.0.0,"$(node --print process.versions.node)"}/include/node/node.h
}
