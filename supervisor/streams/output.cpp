#include "supervisor/streams/output.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <future>

#include "base/error.hpp"
#include "supervisor/streams/runner_filter.hpp"
#include "supervisor/streams/terminal_filter.hpp"

namespace cordon::supervisor {
namespace {

std::shared_ptr<Output::Progress> make_shared_progress() {
    constexpr std::size_t size = sizeof(Output::Progress);
    void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw SystemError(errno, "cannot share memory with a worker");
    return {new (memory) Output::Progress(), [](void* shared) { ::munmap(shared, size); }};
}

bool becomes_ready(int fd, short events, int milliseconds = -1) {
    pollfd waiting{fd, events};
    return TEMP_FAILURE_RETRY(::poll(&waiting, 1, milliseconds)) > 0;
}

// Copies one stream. Writing to the caller's descriptors can block, so each stream has its own thread.
class Pump {
public:
    Pump(const Output::Setup& setup, const Screen& secrets, Output::Progress& progress, int to)
        : from_(to == STDOUT_FILENO ? setup.out : setup.err),
          to_(to),
          shares_standard_error_(to == STDERR_FILENO || setup.err < 0),
          progress_(progress),
          screen_(secrets) {
        if (::isatty(to) != 0) terminal_.emplace(setup.agent_has_keyboard && to == STDOUT_FILENO);
        if (setup.under_runner && !is_plain_file(to)) runner_.emplace();
    }

    Output::Passed run() {
        constexpr int a_moment = 50;
        std::string piece;
        for (bool last = false; !last;) {
            // Text that looks like the start of a secret is held back, but only briefly if someone is at a terminal.
            const bool is_idle = terminal_ && screen_.holds_some() && !becomes_ready(from_.get(), POLLIN, a_moment);
            piece.clear();
            last = !is_idle && !read(piece);
            if (terminal_) terminal_->pass(piece);
            screen_.pass(piece, is_idle || last, found_);
            keep_end(piece);
            if (runner_) runner_->pass(piece, last);
            if (!write(piece)) break;
        }
        // Closing the source gives the agent a broken pipe if the caller's reader has gone.
        from_.reset();
        Output::Passed passed{.end = std::move(end_) + "\n"};
        for (const std::string& name : found_)
            passed.screened.push_back({name, to_ == STDOUT_FILENO ? "standard output" : "standard error"});
        return passed;
    }

private:
    void keep_end(std::string_view piece) {
        constexpr std::size_t kept = 32 << 10;
        if (end_.size() > 2 * kept) end_.erase(0, end_.size() - kept);
        end_ += piece.substr(piece.size() - std::min(piece.size(), kept));
    }

    bool read(std::string& piece) {
        constexpr std::size_t chunk_size = 65536;
        const auto chunk = std::make_unique_for_overwrite<char[]>(chunk_size);
        ssize_t count = 0;
        while ((count = TEMP_FAILURE_RETRY(::read(from_.get(), chunk.get(), chunk_size))) < 0 && errno == EAGAIN) {
            becomes_ready(from_.get(), POLLIN);
        }
        if (count <= 0) return false;
        piece.assign(chunk.get(), count);
        progress_.bytes += count;
        return true;
    }

    bool write(std::string_view bytes) {
        if (shares_standard_error_ && !bytes.empty()) progress_.mid_line = bytes.back() != '\n';
        while (!bytes.empty()) {
            const ssize_t written = TEMP_FAILURE_RETRY(::write(to_, bytes.data(), bytes.size()));
            if (written >= 0) {
                bytes.remove_prefix(written);
            } else if (errno == EAGAIN) {
                becomes_ready(to_, POLLOUT);
            } else {
                if (errno != EPIPE) progress_.error = errno;
                return false;
            }
        }
        return true;
    }

    Fd from_;
    int to_;
    bool shares_standard_error_;
    Output::Progress& progress_;
    std::optional<TerminalFilter> terminal_;
    StreamScreen screen_;
    std::optional<RunnerFilter> runner_;
    SecretNames found_;
    std::string end_;
};

Output::Passed pass_on(const Output::Setup& setup, Output::Progress& progress) {
    const auto secrets = setup.secrets.screen();
    const auto pump = [&](int to) { return Pump(setup, *secrets, progress, to).run(); };
    auto errors = setup.err < 0 ? std::future<Output::Passed>() : std::async(std::launch::async, pump, STDERR_FILENO);
    Output::Passed passed = pump(STDOUT_FILENO);
    if (!errors.valid()) return passed;
    const Output::Passed more = errors.get();
    passed.screened.insert(passed.screened.end(), more.screened.begin(), more.screened.end());
    passed.end += more.end;
    return passed;
}

}  // namespace

Output::Output(const Setup& setup)
    : progress_(make_shared_progress()), worker_(setup.secrets.added_to({.descriptors = {setup.out, setup.err}}), [&] {
          return pass_on(setup, *progress_);
      }) {}

Output::Passed Output::finish() {
    if (worker_.ends_within(std::chrono::milliseconds(1))) return worker_.result();
    worker_.end();
    return {};
}

}  // namespace cordon::supervisor
