name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install actionlint
        run: GOBIN="$RUNNER_TEMP/bin" go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
      # The tests run cordon both as root and rootless. Ubuntu restricts the second, so lift that on this runner.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - run: sudo env PATH="$RUNNER_TEMP/bin:$PATH" .ci/run
