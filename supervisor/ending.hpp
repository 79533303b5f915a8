#pragma once

#include <string>

namespace cordon::supervisor {

// The words of run.json's "outcome".
namespace outcome {
inline constexpr const char* ok = "ok";
inline constexpr const char* failed = "failed";
inline constexpr const char* signal = "signal";
inline constexpr const char* cancelled = "cancelled";
inline constexpr const char* timeout = "timeout";
inline constexpr const char* memory_limit = "memory_limit";
inline constexpr const char* process_limit = "process_limit";
inline constexpr const char* disk_limit = "disk_limit";
inline constexpr const char* denied = "denied";
inline constexpr const char* not_found = "not_found";
inline constexpr const char* cannot_run = "cannot_run";
inline constexpr const char* conflict = "conflict";
inline constexpr const char* held = "held";
inline constexpr const char* setup_failed = "setup_failed";
inline constexpr const char* check_failed = "check_failed";
inline constexpr const char* no_result = "no_result";
inline constexpr const char* error = "error";
}  // namespace outcome

namespace exit_status {
inline constexpr int check_failed = 1;
inline constexpr int denied = 123;
inline constexpr int timeout = 124;
inline constexpr int cordon_failed = 125;
inline constexpr int cannot_run = 126;
inline constexpr int not_found = 127;
inline constexpr int killed = 137;
}  // namespace exit_status

// How a run ended.
struct Ending {
    std::string outcome = outcome::ok;
    int exit = 0;
    std::string message;

    [[nodiscard]] bool succeeded() const { return outcome == outcome::ok; }
    static Ending error(std::string message) {
        return {outcome::error, exit_status::cordon_failed, std::move(message)};
    }
};

}  // namespace cordon::supervisor
