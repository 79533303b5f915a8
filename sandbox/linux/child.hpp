#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <vector>

#include "base/fd.hpp"

namespace cordon::sandbox {

// A forked process, which is killed and reaped when this goes.
class Child {
public:
    // `body` returns the exit status and must not throw. The child never returns from here.
    explicit Child(const std::function<int()>& body);
    // In new namespaces. Only for a process with one thread.
    Child(std::uint64_t namespaces, const std::function<int()>& body);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();

    // With its process group, if it leads one.
    void kill() const;
    // Wakes it, and its process group, if someone has stopped it.
    void resume() const;
    // Waits until `fd` can be read, or for `patience` at most, and keeps this child from staying stopped meanwhile.
    bool wait_for_input(int fd, std::chrono::milliseconds timeout = std::chrono::milliseconds::max()) const;
    // The exit status, or 128 + signal.
    int wait();
    // For a child that has done its work. Its exit takes a while, and nobody needs to wait for that yet.
    void reap_later();

private:
    pid_t pid_ = 0;
    int status_ = 0;
};

// Waits for the children that were to be reaped later. Call it before this process exits or starts another program.
void reap_finished_children();

// As fork, into new `namespaces` and, unless it is -1, a version 2 `cgroup`. With either, the caller has one thread.
pid_t fork_into(std::uint64_t namespaces, int cgroup);

// Call these after drop_privilege, which undoes them.
void die_with_parent();
// For the leader of a process group: every program that it has started dies too.
void end_group_with_parent();

// Closes every descriptor above standard error but these.
void close_all_but(std::vector<int> kept);
std::string path_of_descriptor(int fd);

}  // namespace cordon::sandbox
