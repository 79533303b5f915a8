# A tag such as v0.1.0 makes a draft release with packages for x86-64 and arm64.
name: Release
on:
  push:
    tags: ["v*.*.*"]
permissions: {}
jobs:
  package:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # Built against the oldest supported C library, the packages run on Ubuntu 24.04 too.
    container: debian:12
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: scripts/package
      - name: Check that the tag is the program's version
        run: test "$(build/bin/cordon --version)" = "cordon ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v7
        with:
          name: packages-${{ matrix.runner }}
          path: |
            build/packages/*.deb
            build/packages/*.tar.gz

  publish:
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: sha256sum -- *.deb *.tar.gz > SHA256SUMS
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*.deb ./*.tar.gz SHA256SUMS
