# shellcheck shell=bash
publish() {
  local dist=https://static.rust-lang.org/dist updates=https://static.rust-lang.org/rustup target archive
  target=$(uname -m)-unknown-linux-gnu
  put rustc/rust-installer-version <<<3
  put rustc/components <<<rustc
  put rustc/rustc/manifest.in <<<file:bin/rustc
  put rustc/rustc/bin/rustc <<<$'#!/bin/sh\necho a made-up rustc'
  tar czf "$SERVED/rustc.tar.gz" -C "$SERVED" rustc
  serve "$dist/2024-01-01/rustc-1.70.0-$target.tar.gz" <"$SERVED/rustc.tar.gz"
  archive="available = true
url = '$dist/2024-01-01/rustc-1.70.0-$target.tar.gz'
hash = '$(digest sha256 "$SERVED/rustc.tar.gz")'"
  put channel.toml <<END
manifest-version = '2'
date = '2024-01-01'
[pkg.rustc]
version = '1.70.0'
[pkg.rustc.target.$target]
$archive
[pkg.rust]
version = '1.70.0'
[pkg.rust.target.$target]
$archive
components = [{pkg = 'rustc', target = '$target'}]
END
  serve $dist/channel-rust-1.70.0.toml <"$SERVED/channel.toml"
  digest sha256 "$SERVED/channel.toml" | serve $dist/channel-rust-1.70.0.toml.sha256
  printf '[toolchain]\nchannel = "1.70.0"\n' >rust-toolchain.toml
  install -D "$(command -v rustup)" ~/.cargo/bin/rustup
  mkdir -p ~/.rustup/toolchains/another
  ln -s rustup ~/.cargo/bin/rustc
  printf "schema-version = '1'\nversion = '99.0.0'\n" | serve $updates/release-stable.toml
  serve "$updates/archive/99.0.0/$target/rustup-init" <<<$'#!/bin/sh\necho rustup-init 99.0.0'
}

first_run() {
  PATH=~/.cargo/bin:$PATH
  rustup toolchain install
  shows 'a made-up rustc' rustc --version
}
