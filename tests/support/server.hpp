#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/process.hpp"

namespace cordon::test {

// A program that runs beside the test, and is killed when the test ends.
class Background {
public:
    explicit Background(const Command& command, Streams streams = {});
    Background(const Background&) = delete;
    Background& operator=(const Background&) = delete;
    ~Background();

    [[nodiscard]] pid_t pid() const { return pid_; }
    int wait();

private:
    pid_t pid_;
};

// A stand-in server: a program that prints its port on a line of its own once it listens.
class Server {
public:
    explicit Server(const std::vector<std::string>& arguments, Variables environment = {});

    [[nodiscard]] std::uint16_t port() const { return port_; }
    [[nodiscard]] std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }

private:
    std::optional<Background> process_;
    std::uint16_t port_ = 0;
};

// Blocks until a whole line has come, and returns it without its newline. Throws at the end of the file.
std::string read_line(int fd);
std::vector<nlohmann::json> read_json_lines(const std::string& path);

}  // namespace cordon::test
