#include "supervisor/worker.hpp"

#include <sched.h>
#include <unistd.h>

#include "base/error.hpp"
#include "supervisor/kernel/accounts.hpp"
#include "supervisor/kernel/landlock.hpp"
#include "supervisor/kernel/seccomp.hpp"

namespace cordon::supervisor {
namespace {

constexpr char succeeded = '+';
constexpr char threw = '-';

void confine_worker(const Caller& caller, WorkerRights rights, pid_t supervisor) {
    wipe_environment();
    close_all_but(rights.descriptors);
    check(::setsid(), "cannot leave the caller's session");
    if (caller.privileged) {
        // The workspace may lie below a folder that is closed to everyone else.
        drop_privilege(rights.ids, Keep::reading_any_file,
                       rights.ids.uid == worker_ids.uid ? std::vector<gid_t>() : groups_of(rights.ids.uid));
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
        end_group_with_parent();
        if (::getppid() != supervisor) fail("the supervisor is gone");
    }
    rights.writable.emplace_back("/dev/null");
    allow_writing_only(rights.writable);
    load_worker_filter();
}

}  // namespace

// The first byte is written last, so a worker that dies leaves a zero there.
Worker::Worker(const Caller& caller, const WorkerRights& rights, const std::function<std::string()>& work)
    : file_(make_memory_file()), child_([&, supervisor = ::getpid()] {
          const int file = file_.get();
          char verdict = succeeded;
          std::string bytes;
          try {
              WorkerRights with_answer = rights;
              with_answer.descriptors.insert(with_answer.descriptors.end(), {file, done_.write.get()});
              confine_worker(caller, std::move(with_answer), supervisor);
              bytes = work();
          } catch (const std::exception& error) {
              verdict = threw;
              bytes = error.what();
          }
          const bool written = ::pwrite(file, bytes.data(), bytes.size(), 1) == static_cast<ssize_t>(bytes.size()) &&
                               ::pwrite(file, &verdict, 1, 0) == 1;
          done_.write.reset();
          return written ? 0 : 1;
      }) {
    done_.write.reset();
}

std::string Worker::result() {
    child_.wait_for_input(done());
    char verdict = 0;
    if (::pread(file_.get(), &verdict, 1, 0) != 1 || verdict == 0) fail("one of cordon's workers died");
    std::string bytes = read_part(file_.get(), 1, size_of(file_.get()) - 1, "a worker's result");
    if (verdict == threw) throw Error(bytes);
    child_.leave();
    return bytes;
}

bool Worker::ends_within(std::chrono::milliseconds time) const {
    return child_.wait_for_input(done(), time);
}

void Worker::end() {
    child_.kill();
    child_.wait();
}

}  // namespace cordon::supervisor
