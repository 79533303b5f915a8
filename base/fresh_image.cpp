#include "base/fresh_image.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/process.hpp"

namespace cordon {
namespace {

// The command line is "cordon --as ROLE DESCRIPTOR SHOWN_WORDS...".
constexpr const char* role_option = "--as";

struct OrderFile {
    std::string_view bytes;
    std::vector<int> fds;
};

}  // namespace

void exec_fresh_image(const FreshImage& image, const std::string& order, const std::vector<int>& fds) {
    const Fd file = wire::to_file(OrderFile{order, fds});
    check(::fcntl(file.get(), F_SETFD, 0), "cannot pass on a descriptor");
    for (const int fd : fds) check(::fcntl(fd, F_SETFD, 0), "cannot pass on a descriptor");

    std::vector<std::string> words{"cordon", role_option, image.role, std::to_string(file.get())};
    words.insert(words.end(), image.shown_words.begin(), image.shown_words.end());
    ::execve("/proc/self/exe", exec_array(words).data(), exec_array(as_assignments(image.environment)).data());
    throw SystemError(errno, "cannot start cordon's " + image.role + " from /proc/self/exe");
}

std::optional<ReceivedOrder> receive_order(const std::vector<std::string>& words) {
    if (words.size() < 3 || words[0] != role_option) return std::nullopt;
    // Started from /proc/self/exe, the process would otherwise be named "exe".
    ::prctl(PR_SET_NAME, "cordon");
    const std::string content = read_whole(Fd(std::stoi(words[2])).get(), SIZE_MAX, "a process's order");
    const auto file = wire::decode<OrderFile>(content);
    ReceivedOrder order{words[1], std::string(file.bytes)};
    for (const int fd : file.fds) {
        check(::fcntl(fd, F_SETFD, FD_CLOEXEC), "cannot take over a descriptor");
        order.fds.emplace_back(fd);
    }
    return order;
}

}  // namespace cordon
