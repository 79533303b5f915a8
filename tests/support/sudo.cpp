#include "tests/support/sudo.hpp"

#include <sched.h>
#include <sys/mount.h>

#include "base/error.hpp"

namespace cordon::test {

Sudoer::Sudoer(const Scene& scene, bool allowed) {
    check(::unshare(CLONE_NEWNS), "cannot make a mount namespace");
    check(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "cannot make mounts private");
    const auto cover = [&](const std::string& name, const std::string& text, mode_t mode) {
        covered_.push_back("/etc/" + name);
        check(::mount(files_.write(name, text, mode).c_str(), covered_.back().c_str(), nullptr, MS_BIND, nullptr),
              "cannot cover /etc/{}", name);
    };
    cover("passwd",
          fmt::format("root:x:0:0::/root:/bin/sh\nrunner:x:{0}:{0}::{1}:/bin/sh\n", scene.uid(), scene.home()), 0644);
    cover("group", fmt::format("root:x:0:\nrunner:x:{}:\nteam:x:4242:runner\n", scene.uid()), 0644);
    cover(
        "sudoers",
        fmt::format("Defaults env_reset, use_pty, secure_path=/usr/bin, !fqdn, !pam_acct_mgmt, !pam_session, !syslog\n"
                    "runner ALL=(ALL) {} ALL\n",
                    allowed ? "NOPASSWD:" : ""),
        0440);
}

Sudoer::~Sudoer() {
    for (const std::string& path : covered_) ::umount2(path.c_str(), MNT_DETACH);
}

}  // namespace cordon::test
