#include "tests/support/server.hpp"

#include <unistd.h>

#include <csignal>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "tests/support/machine.hpp"

namespace cordon::test {

Background::Background(const Command& command, Streams streams) : pid_(spawn(command, streams)) {}

Background::~Background() {
    if (pid_ == 0) return;
    ::kill(pid_, SIGKILL);
    wait();
}

int Background::wait() {
    return wait_for(std::exchange(pid_, 0));
}

Server::Server(const std::vector<std::string>& arguments, Variables environment) {
    environment.emplace("PATH", system_path);
    environment.emplace("PYTHONDONTWRITEBYTECODE", "1");
    Pipe out = make_pipe();
    process_.emplace(Command{arguments, environment}, Streams{.out = out.write.get()});
    out.write.reset();
    port_ = static_cast<std::uint16_t>(std::stoi(read_line(out.read.get())));
}

std::string read_line(int fd) {
    std::string line;
    for (char next = 0; ::read(fd, &next, 1) == 1; line += next) {
        if (next == '\n') return line;
    }
    fail("the output ended after \"{}\"", line);
}

std::vector<nlohmann::json> read_json_lines(const std::string& path) {
    std::vector<nlohmann::json> records;
    const std::string text = read_file(path, 1U << 30);
    // A live log's last line may be only half there.
    for (const std::string_view line : split(std::string_view(text).substr(0, text.rfind('\n') + 1), '\n')) {
        if (!line.empty()) records.push_back(nlohmann::json::parse(line));
    }
    return records;
}

}  // namespace cordon::test
