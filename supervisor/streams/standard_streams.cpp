#include "supervisor/streams/standard_streams.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace cordon::supervisor {
namespace {

constexpr std::size_t chunk_size = 65536;

bool same_file(int first, int second) {
    struct stat one{};
    struct stat other{};
    return ::fstat(first, &one) == 0 && ::fstat(second, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

// The agent must own the pipe, because opening /dev/stdout checks the permissions of the pipe itself.
Pipe make_pipe_for(Ids agent) {
    Pipe pipe = make_pipe();
    if (agent.uid != ::geteuid())
        check(::fchown(pipe.read.get(), agent.uid, agent.gid), "cannot give the agent a pipe");
    return pipe;
}

}  // namespace

StandardStreams::StandardStreams(Choices choices, Ids agent)
    : choices_(std::move(choices)),
      // If both go to the same file, one pipe carries both, which keeps their order.
      errors_join_output_(same_file(STDOUT_FILENO, STDERR_FILENO)),
      pending_input_(choices_.input.value_or("")) {
    if (!choices_.terminal) {
        in_ = make_pipe_for(agent);
        out_ = make_pipe_for(agent);
    }
    if (!errors_join_output_) err_ = make_pipe_for(agent);
    if (choices_.divert_output) diverted_ = make_pipe_for(agent);
}

Streams StandardStreams::agent_streams() const {
    return {in_.read.get(), (choices_.divert_output ? diverted_ : out_).write.get(),
            choices_.divert_errors ? diverted_.write.get() : reader_streams().err};
}

Streams StandardStreams::reader_streams() const {
    return {diverted_.read.get(), out_.write.get(), (errors_join_output_ ? out_ : err_).write.get()};
}

void StandardStreams::close_their_streams() {
    for (Fd* end : {&in_.read, &out_.write, &err_.write, &diverted_.read, &diverted_.write}) end->reset();
}

void StandardStreams::start(int terminal_master, const KnownSecrets& secrets) {
    if (choices_.terminal) in_.write = duplicate(terminal_master);
    check(::fcntl(in_.write.get(), F_SETFL, O_NONBLOCK), "cannot set up the agent's input");
    if (choices_.input && choices_.input->empty()) in_.write.reset();
    output_.emplace(Output::Setup{secrets, choices_.terminal ? terminal_master : out_.read.get(), err_.read.get(),
                                  choices_.terminal, choices_.under_runner});
    out_.read.reset();
    err_.read.reset();
}

pollfd StandardStreams::input_to_wait_for() const {
    if (!in_.write) return {-1};
    return pending_input_.empty() ? pollfd{STDIN_FILENO, POLLIN} : pollfd{in_.write.get(), POLLOUT};
}

void StandardStreams::move_input() {
    const auto must_wait = [](ssize_t result) { return result < 0 && (errno == EAGAIN || errno == EINTR); };
    if (pending_input_.empty()) {
        static std::array<char, chunk_size> chunk;  // on the stack, every page of it would be touched
        const ssize_t count = ::read(STDIN_FILENO, chunk.data(), chunk.size());
        if (must_wait(count)) return;
        if (count <= 0) return in_.write.reset();
        pending_input_.assign(chunk.data(), count);
        user_typed_ = choices_.terminal;
        // These are Ctrl-Z as a plain byte, and in the keyboard protocols of kitty and xterm.
        for (const char* key : {"\x1a", "\x1b[122;5", "\x1b[27;5;122~"})
            suspend_key_ |= choices_.terminal && contains(pending_input_, key);
    }
    const ssize_t written = ::write(in_.write.get(), pending_input_.data() + sent_, pending_input_.size() - sent_);
    if (must_wait(written)) return;
    if (written < 0) return in_.write.reset();
    sent_ += written;
    if (sent_ < pending_input_.size()) return;
    pending_input_.clear();
    sent_ = 0;
    if (choices_.input) in_.write.reset();
}

}  // namespace cordon::supervisor
