#include "supervisor/workers/worker.hpp"

#include <sched.h>
#include <unistd.h>

#include "base/error.hpp"
#include "sandbox/linux/accounts.hpp"
#include "sandbox/linux/landlock.hpp"
#include "sandbox/linux/seccomp.hpp"

namespace cordon::supervisor {
namespace {

constexpr char succeeded = '+';
constexpr char threw = '-';

void confine_worker(WorkerRights rights, pid_t supervisor) {
    const sandbox::Caller& caller = sandbox::the_caller();
    sandbox::close_all_but(rights.descriptors);
    check(::setsid(), "cannot leave the caller's session");
    // Root can apply a patch as the files' owner even where it cannot build a sandbox by itself.
    if (caller.privileged ||
        (caller.is_root && !rights.reads_closed_files && rights.ids.uid != sandbox::worker_ids.uid)) {
        // The workspace may lie below a folder that is closed to everyone else.
        sandbox::drop_privilege(
            rights.ids, sandbox::Keep::reading_any_file,
            rights.ids.uid == sandbox::worker_ids.uid ? std::vector<gid_t>() : sandbox::groups_of(rights.ids.uid));
    } else if (rights.reads_closed_files) {
        // In a user namespace that maps only the caller, this capability reaches only the caller's files.
        const Ids own = sandbox::own_ids();
        check(::unshare(CLONE_NEWUSER), "cannot make a user namespace");
        sandbox::map_own_ids(own, own);
        sandbox::drop_privilege(std::nullopt, sandbox::Keep::reading_any_file);
    } else {
        sandbox::drop_privilege(std::nullopt);
    }
    sandbox::hide_memory();
    if (!rights.outlives_supervisor) {
        sandbox::end_group_with_parent();
        if (::getppid() != supervisor) fail("the supervisor is gone");
    }
    rights.writable.emplace_back("/dev/null");
    sandbox::allow_writing_only(rights.writable);
    sandbox::load_worker_filter();
}

}  // namespace

// The result file is a verdict byte and then the result. The verdict is written last, so it is zero if the worker dies.
WorkerProcess::WorkerProcess(const WorkerRights& rights, const std::function<std::string()>& work)
    : file_(make_memory_file()), child_([&, supervisor = ::getpid()] {
          const int file = file_.get();
          char verdict = succeeded;
          std::string bytes;
          try {
              WorkerRights with_answer = rights;
              with_answer.descriptors.insert(with_answer.descriptors.end(), {file, done_.write.get()});
              confine_worker(std::move(with_answer), supervisor);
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

std::string WorkerProcess::encoded_result() {
    child_.wait_for_input(done());
    char verdict = 0;
    if (::pread(file_.get(), &verdict, 1, 0) != 1 || verdict == 0) fail("one of cordon's workers died");
    std::string bytes = read_part(file_.get(), 1, size_of(file_.get()) - 1, "a worker's result");
    if (verdict == threw) throw Error(bytes);
    child_.reap_later();
    return bytes;
}

bool WorkerProcess::ends_within(std::chrono::milliseconds time) const {
    return child_.wait_for_input(done(), time);
}

void WorkerProcess::end() {
    child_.kill();
    child_.wait();
}

}  // namespace cordon::supervisor
