#include "supervisor/streams/runner_filter.hpp"

#include <cctype>
#include "base/text.hpp"

namespace cordon::supervisor {
namespace {

constexpr std::size_t longest_command_name = 80;
constexpr std::size_t longest_marker = 5;

// The runner also trims Unicode spaces from the start of a line, so any non-ASCII byte may be part of one.
bool may_be_blank(char byte) {
    return static_cast<signed char>(byte) <= ' ';
}

bool may_be_in_name(char byte) {
    return std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '-' || byte == '_' ||
           static_cast<signed char>(byte) < 0;
}

}  // namespace

void RunnerFilter::pass(std::string& piece, bool last) {
    std::string out;
    out.reserve(piece.size());
    for (const char byte : piece) take(byte, out);
    // An unfinished marker is broken up too, since the next program's output could complete it.
    if (last) release(held_.size() > 1, out);
    piece = std::move(out);
}

void RunnerFilter::release(bool is_command, std::string& out) {
    if (is_command) held_.insert(1, " ");
    out += held_;
    held_.clear();
}

// A command's name ends at a blank or at two colons, so "::1" and "::open(" are left alone.
void RunnerFilter::take(char byte, std::string& out) {
    if (!held_.empty()) {
        const bool ends_in_colon = held_.back() == ':' && held_.size() != 2;
        const bool is_command =
            held_.size() > 1 && ((ends_in_colon ? byte == ':' : byte == ' ') || held_.size() == longest_command_name);
        if (!is_command && (byte == ':' || (!ends_in_colon && may_be_in_name(byte)))) return held_.push_back(byte);
        release(is_command, out);
    } else if (at_line_start_ && byte == ':') {
        at_line_start_ = false;
        recent_.clear();
        return held_.push_back(byte);
    }
    if (byte == '[' && ends_in_runner_marker(recent_)) out += ' ';
    out += byte;
    at_line_start_ = byte == '\n' || byte == '\r' || (at_line_start_ && may_be_blank(byte));
    if (recent_.size() == longest_marker) recent_.erase(0, 1);
    if (byte == '#' || !recent_.empty()) recent_ += byte;
    if (!contains(recent_, "#")) recent_.clear();
}

}  // namespace cordon::supervisor
