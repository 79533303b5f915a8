#include "proxy/http/frame_screen.hpp"

#include <algorithm>
#include <utility>
#include "proxy/net/fault.hpp"

namespace cordon::proxy {
namespace {

constexpr std::size_t most_waiting_frames = 10'000;

// Masking and unmasking are the same. `offset` is the place of `bytes` in their frame's payload.
std::string with_mask(std::string_view bytes, const std::array<char, 4>& mask, std::uint64_t offset) {
    std::string result(bytes);
    for (char& byte : result) byte = static_cast<char>(byte ^ mask.at(offset++ % mask.size()));
    return result;
}

}  // namespace

bool FrameScreen::begin_frame(std::string_view& input, SecretNames& found) {
    if (input.size() < 2) return false;
    const auto first = static_cast<unsigned char>(input[0]);
    const auto second = static_cast<unsigned char>(input[1]);
    const bool is_control = (first & 0x08) != 0;
    Frame frame{.length = second & 0x7fU, .ends_message = !is_control && (first & 0x80) != 0};
    // The reserved bits mean an extension, such as compression, and the proxy lets the two sides agree on none.
    if ((first & 0x70) != 0 || (is_control && frame.length > 125) || frames_.size() == most_waiting_frames)
        throw Fault(Fault::Kind::malformed, "a WebSocket's frame cannot be screened");

    const std::size_t length_bytes = frame.length == 127 ? 8 : frame.length == 126 ? 2 : 0;
    const std::size_t mask_bytes = (second & 0x80) != 0 ? frame.mask.size() : 0;
    const std::size_t size = 2 + length_bytes + mask_bytes;
    if (input.size() < size + (is_control ? frame.length : 0)) return false;
    if (length_bytes > 0) frame.length = 0;
    for (const char byte : input.substr(2, length_bytes))
        frame.length = frame.length << 8 | static_cast<unsigned char>(byte);
    std::ranges::copy(input.substr(size - mask_bytes, mask_bytes), frame.mask.begin());
    frame.header = input.substr(0, size);
    if (is_control) {
        std::string payload = with_mask(input.substr(size, std::exchange(frame.length, 0)), frame.mask, 0);
        screen_.mask(payload, found);
        frame.header += with_mask(payload, frame.mask, 0);
    }
    input.remove_prefix(frame.header.size());
    frames_.push_back(std::move(frame));
    return true;
}

void FrameScreen::put_in_frames(std::string_view screened, std::string& out) {
    for (; !frames_.empty(); frames_.pop_front()) {
        Frame& frame = frames_.front();
        const std::string_view part = screened.substr(0, frame.length - frame.passed);
        out += std::exchange(frame.header, {});
        out += with_mask(part, frame.mask, frame.passed);
        screened.remove_prefix(part.size());
        frame.passed += part.size();
        if (frame.passed < frame.length) return;
    }
}

void FrameScreen::pass(std::string& piece, SecretNames& found) {
    unread_ += std::exchange(piece, {});
    std::string_view input = unread_;
    while (!input.empty()) {
        const bool is_in_frame = !frames_.empty() && frames_.back().received < frames_.back().length;
        if (!is_in_frame && !begin_frame(input, found)) break;
        Frame& frame = frames_.back();
        std::string text = with_mask(input.substr(0, frame.length - frame.received), frame.mask, frame.received);
        input.remove_prefix(text.size());
        frame.received += text.size();
        message_.pass(text, frame.ends_message && frame.received == frame.length, found);
        put_in_frames(text, piece);
    }
    unread_.erase(0, unread_.size() - input.size());
}

}  // namespace cordon::proxy
