# shellcheck shell=bash
publish() {
  local source=$TOOLS/managers/node_modules/@yarnpkg/cli-dist version
  version=$(jq -r .version "$source/package.json")
  serve_json https://repo.yarnpkg.com/tags <<<"{\"aliases\": {\"stable\": \"$version\"}, \"tags\": [\"$version\"]}"
  serve "https://repo.yarnpkg.com/$version/packages/yarnpkg-cli/bin/yarn.js" <"$source/bin/yarn.js"
  npm_project https://registry.yarnpkg.com "yarn@$version"
  npm_advisories https://registry.yarnpkg.com
}

first_run() {
  corepack yarn install
  shows 'A made-up flaw' corepack yarn npm audit
  corepack install --global yarn@stable
}
