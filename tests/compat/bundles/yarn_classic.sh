# shellcheck shell=bash
publish() {
  corepack_project https://registry.yarnpkg.com yarn
  older_npm_audit https://registry.yarnpkg.com/-/npm/v1/security/audits
}

first_run() {
  corepack yarn install
  shows 'Packages audited: 4242' corepack yarn audit
}
