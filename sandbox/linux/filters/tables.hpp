#pragma once

#include <string_view>

// System calls by name. One that an architecture lacks is skipped; one that no table names fails with ENOSYS, which
// programs take for an older kernel.
namespace cordon::sandbox::syscalls {

// What any process needs for its own memory, threads, time, signals and descriptors.
inline constexpr std::string_view basic =
    "brk mmap munmap mremap mprotect madvise "
    "futex futex_waitv set_robust_list set_tid_address rseq sched_yield sched_getaffinity getcpu exit exit_group "
    "clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time restart_syscall "
    "rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack "
    "getpid gettid getuid geteuid getgid getegid uname sysinfo getrandom "
    "read readv pread64 write writev close lseek fcntl dup dup2 dup3 pipe pipe2 "
    "fstat getdents64 "
    "poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 "
    "eventfd eventfd2 timerfd_create timerfd_settime timerfd_gettime";

// Any process needs these too. Under --trace-files, init looks at the agent's first.
inline constexpr std::string_view look_ups =
    "open openat stat lstat newfstatat statx access faccessat faccessat2 readlink readlinkat";

inline constexpr std::string_view sockets =
    "bind accept accept4 shutdown getsockname getpeername getsockopt setsockopt "
    "sendto sendmsg sendmmsg recvfrom recvmsg recvmmsg";

// What compilers, runtimes and test suites need beyond that.
inline constexpr std::string_view work =
    // files
    "creat openat2 close_range preadv preadv2 pwrite64 pwritev pwritev2 sendfile copy_file_range splice tee "
    "truncate ftruncate fsync fdatasync sync_file_range fadvise64 readahead flock statfs fstatfs getdents "
    "getcwd chdir fchdir mkdir mkdirat rmdir link linkat symlink symlinkat unlink unlinkat "
    "mknod mknodat chmod fchmod fchmodat chown fchown lchown fchownat umask utimes futimesat "
    "getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr setxattr lsetxattr fsetxattr "
    "removexattr lremovexattr fremovexattr inotify_init inotify_init1 inotify_add_watch inotify_rm_watch "
    // processes
    "fork vfork wait4 waitid kill tkill tgkill pidfd_open pidfd_send_signal arch_prctl get_robust_list "
    "getppid getpgid getpgrp setpgid getsid setsid getrlimit setrlimit prlimit64 getrusage times "
    "getpriority setpriority ioprio_get ioprio_set sched_setaffinity sched_getparam sched_setparam "
    "sched_getscheduler sched_setscheduler sched_getattr sched_get_priority_max sched_get_priority_min "
    "sched_rr_get_interval "
    // ids: with no capability, these can only restate what a process has
    "getresuid getresgid getgroups setuid setgid setreuid setregid setresuid setresgid setfsuid setfsgid capget capset "
    // signals and timers
    "rt_sigpending rt_sigsuspend rt_sigtimedwait rt_sigqueueinfo rt_tgsigqueueinfo signalfd signalfd4 pause alarm "
    "getitimer setitimer timer_create timer_settime timer_gettime timer_getoverrun timer_delete "
    // memory
    "msync mincore mlock mlock2 munlock mlockall munlockall membarrier get_mempolicy "
    "pkey_alloc pkey_free pkey_mprotect process_vm_readv "
    // IPC, inside the sandbox's own namespace
    "listen shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl "
    // a program may confine itself further
    "seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self";

// Each of these runs code that is in no allowed file, so they come only with "@workspace". LeakSanitizer needs ptrace.
inline constexpr std::string_view own_code = "memfd_create ptrace process_vm_writev";

// Init records these, and then lets them go on.
inline constexpr std::string_view watched = "execve execveat connect";

// These are allowed. Where an overlay is writable, init looks at them first: see sandbox/init/overlay_calls.hpp.
inline constexpr std::string_view renames = "rename renameat renameat2";
inline constexpr std::string_view touches = "utime utimensat";

// These are refused like unlisted calls, but with EPERM instead of ENOSYS, so that a tool's message makes sense.
inline constexpr std::string_view forbidden =
    "unshare setns mount umount2 pivot_root chroot setgroups keyctl add_key request_key bpf perf_event_open";

// All that init needs once the sandbox is built.
inline constexpr std::string_view init =
    "brk mmap munmap mremap mprotect madvise futex clock_gettime sigaltstack restart_syscall exit_group "
    "poll ppoll read write close sendto sendmsg recvmsg wait4 kill "
    // to see what a watched call means
    "process_vm_readv openat pread64 fstat newfstatat fstatfs readlink readlinkat "
    // to turn a connection to the proxy
    "pidfd_open pidfd_getfd connect "
    // to make a folder movable
    "openat2 statx statfs access faccessat fcntl getdents64 mkdirat unlinkat renameat fchmod utimensat";

// Workers run git, and so also have `work`. They can use the sockets that they were given, but cannot make one.
inline constexpr std::string_view worker = "execve prctl memfd_create sendmsg recvmsg";

}  // namespace cordon::sandbox::syscalls
