#!/bin/bash
# Runs in the machine that `scripts/test-kernel apparmor` boots, beside the .deb.
# Only Ubuntu's kernels can refuse user namespaces to every unconfined program, so a profile does that to one user here.
set -euxo pipefail
mount -t securityfs securityfs /sys/kernel/security
aa-enabled
apparmor_parser --replace <<'PROFILE'
abi <abi/4.0>,
profile restricted flags=(attach_disconnected) {
  capability, network, unix, signal, ptrace, mount, umount, pivot_root,
  /{,**} rwlkm,
  /** pix,
  /usr/bin/sudo Ux,
  deny userns,
}
PROFILE
useradd --create-home runner
echo 'runner ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/runner
echo 'Defaults !fqdn' >>/etc/sudoers.d/runner
as_runner() { runuser -u runner -- aa-exec --profile restricted -- bash -euc "mkdir -p ~/work; cd ~/work; $1"; }
fails_with() { [[ $(as_runner "$2" 2>&1 || true) == *"$1"* ]]; }

fails_with "Permission denied" "unshare --user true"
dpkg --extract cordon_*.deb /opt/unpacked
fails_with "AppArmor restricts this program; use --sudo" "/opt/unpacked/usr/bin/cordon run -- true"
as_runner "/opt/unpacked/usr/bin/cordon run --sudo --mode fix -- touch by-sudo; test -O by-sudo"

dpkg --install cordon_*.deb
as_runner "cordon doctor; cordon run --mode fix -- touch rootless; test -O rootless"
fails_with "Operation not permitted" "cordon run --mode fix -- unshare --user true"

dpkg --remove cordon
install /opt/unpacked/usr/bin/cordon /usr/bin
fails_with "AppArmor restricts this program" "cordon run -- true"
