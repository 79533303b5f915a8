# shellcheck shell=bash
publish() {
  corepack_project https://registry.npmjs.org pnpm
  # It tries audits/quick first.
  older_npm_audit https://registry.npmjs.org/-/npm/v1/security/audits
}

first_run() {
  corepack pnpm install
  shows 4242 corepack pnpm audit --json
}
