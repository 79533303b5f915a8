# shellcheck shell=bash
publish() {
  npm_project https://registry.npmjs.org
  npm_advisories https://registry.npmjs.org
}

first_run() {
  PATH=$TOOLS/managers/node_modules/.bin:$PATH
  bun install
  shows 'A made-up flaw' bun audit
}
