#include "supervisor/worker.hpp"

#include <grp.h>
#include <pwd.h>
#include <sched.h>
#include <unistd.h>

#include <cstring>

#include "base/error.hpp"
#include "supervisor/kernel/landlock.hpp"
#include "supervisor/kernel/seccomp.hpp"

namespace cordon::supervisor {
namespace {

// Each string follows its length.
std::string pack(const Strings& strings) {
    std::string bytes;
    for (const std::string& text : strings) {
        const std::size_t size = text.size();
        bytes.append(reinterpret_cast<const char*>(&size), sizeof size).append(text);
    }
    return bytes;
}

Strings unpack(std::string_view bytes) {
    Strings strings;
    for (std::size_t size = 0; bytes.size() >= sizeof size; bytes.remove_prefix(sizeof size + strings.back().size())) {
        std::memcpy(&size, bytes.data(), sizeof size);
        strings.emplace_back(bytes.substr(sizeof size, size));
    }
    return strings;
}

std::vector<gid_t> groups_of(Ids ids) {
    const passwd* account = ids.uid == worker_ids.uid ? nullptr : ::getpwuid(ids.uid);
    if (account == nullptr) return {};
    std::vector<gid_t> groups(1024);
    int count = static_cast<int>(groups.size());
    groups.resize(::getgrouplist(account->pw_name, ids.gid, groups.data(), &count) < 0 ? 0 : count);
    return groups;
}

void confine_worker(const Caller& caller, WorkerRights rights, pid_t supervisor) {
    wipe_environment();
    close_all_but(rights.descriptors);
    check(::setsid(), "cannot leave the caller's session");
    if (caller.privileged) {
        // The workspace may lie below a folder that is closed to everyone else.
        drop_privilege(rights.ids, Keep::reading_any_file, groups_of(rights.ids));
    } else if (rights.reads_closed_files) {
        // In a user namespace that maps only the caller, this capability reaches only the caller's files.
        const Ids own = own_ids();
        check(::unshare(CLONE_NEWUSER), "cannot make a user namespace");
        map_own_ids(own, own);
        drop_privilege(std::nullopt, Keep::reading_any_file);
    } else {
        drop_privilege(std::nullopt);
    }
    if (!rights.outlives_supervisor) {
        die_with_parent();
        if (::getppid() != supervisor) fail("the supervisor is gone");
    }
    rights.writable.emplace_back("/dev/null");
    allow_writing_only(rights.writable);
    load_worker_filter();
}

}  // namespace

Worker::Worker(const Caller& caller, const WorkerRights& rights, const std::function<Strings()>& work)
    : child_([&, supervisor = ::getpid()] {
          const int answer = answer_.write.get();
          try {
              WorkerRights with_answer = rights;
              with_answer.descriptors.push_back(answer);
              confine_worker(caller, std::move(with_answer), supervisor);
              write_all(answer, "+" + pack(work()), "a worker's result");
          } catch (const std::exception& error) {
              const std::string complaint = fmt::format("-{}", error.what());
              return ::write(answer, complaint.data(), complaint.size()) < 0 ? 2 : 1;
          }
          return 0;
      }) {
    answer_.write.reset();
}

Strings Worker::result() {
    const std::string answer = read_all(fd(), std::size_t{1} << 31, "a worker's result");
    const int status = child_.wait();
    if (answer.starts_with('-')) throw Error(answer.substr(1));
    if (status != 0) fail("one of cordon's workers died with status {}", status);
    return unpack(std::string_view(answer).substr(1));
}

}  // namespace cordon::supervisor
