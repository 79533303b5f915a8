#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <vector>

#include "base/fd.hpp"

namespace cordon::sandbox {

// A forked process, which the destructor kills and reaps.
class Child {
public:
    // `body` returns the exit status and must not throw. The child never returns from here.
    explicit Child(const std::function<int()>& body);
    // Starts the child in new namespaces. The calling process must have only one thread.
    Child(std::uint64_t namespaces, const std::function<int()>& body);
    // Takes charge of a process that is already this one's child.
    explicit Child(pid_t pid) : pid_(pid) {}
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();

    // Kills the child, and its process group if it leads one.
    void kill() const;
    // Sends SIGCONT to the child and its process group, in case someone has stopped them.
    void resume() const;
    // Returns whether `fd` became readable within `timeout`. Meanwhile it resumes the child if that is stopped.
    bool wait_for_input(int fd, std::chrono::milliseconds timeout = std::chrono::milliseconds::max()) const;
    // Waits for the child, and returns its exit status, or 128 + the signal that ended it.
    int wait();
    // Leaves a child that has done its work to reap_finished_children, so that nobody waits for its slow exit now.
    void reap_later();

private:
    pid_t pid_ = 0;
    int status_ = 0;
};

// Waits for the children that were to be reaped later. Call it before this process exits or starts another program.
void reap_finished_children();

// Like fork, but the child starts in new `namespaces` and, unless `cgroup` is -1, in that version 2 cgroup. If either
// is asked for, the calling process must have only one thread.
pid_t fork_into(std::uint64_t namespaces, int cgroup);

// Call these two after drop_privilege, because a change of ids clears the parent-death signal.
void die_with_parent();
// Kills this process's whole group when its parent dies. Call it only in the leader of a process group.
void end_group_with_parent();

// Closes every descriptor above standard error but these.
void close_all_but(std::vector<int> kept);
std::string path_of_descriptor(int fd);

}  // namespace cordon::sandbox
