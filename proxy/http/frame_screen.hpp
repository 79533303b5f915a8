#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include "base/screen.hpp"

namespace cordon::proxy {

// Screens one direction of a WebSocket (RFC 6455). A message is screened as one text, however it is split into frames.
// Only the bytes of a secret change.
class FrameScreen {
public:
    explicit FrameScreen(const Screen& screen) : screen_(screen), message_(screen) {}

    // Leaves in `piece` what may be passed on now. Throws a Fault for a frame that cannot be screened.
    void pass(std::string& piece, SecretNames& found);

private:
    // A frame that is not yet passed on in full.
    struct Frame {
        std::string header;  // until it is passed on; for a control frame, the payload too
        std::array<char, 4> mask{};
        std::uint64_t length = 0;
        std::uint64_t received = 0;
        std::uint64_t passed = 0;
        bool ends_message = false;
    };

    // Takes a header, or a whole control frame, off the front of `input`. Returns false if that has not come yet.
    bool begin_frame(std::string_view& input, SecretNames& found);
    void put_in_frames(std::string_view screened, std::string& out);

    const Screen& screen_;
    BodyScreen message_;
    std::string unread_;
    std::deque<Frame> frames_;
};

}  // namespace cordon::proxy
