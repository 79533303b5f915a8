# shellcheck shell=bash
publish() {
  npm_project https://registry.npmjs.org
  npm_advisories https://registry.npmjs.org
}

first_run() {
  npm install --no-audit
  shows 'A made-up flaw' npm audit
}
