// With no secret in them, a WebSocket's frames pass unchanged, wherever a read ends.
#include <cstdint>
#include <cstdlib>

#include "proxy/http/frame_screen.hpp"
#include "proxy/net/fault.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace cordon;
    const std::string_view sent(reinterpret_cast<const char*>(data), size);
    Screen screen;
    screen.add("token", "made-up-token");
    proxy::FrameScreen frames(screen);
    SecretNames found;
    std::string received;
    try {
        for (std::size_t at = 0; at < size; at += 1 + size % 7) {
            std::string piece(sent.substr(at, 1 + size % 7));
            frames.pass(piece, found);
            received += piece;
        }
    } catch (const proxy::Fault&) {
        return 0;
    }
    if (received.size() > size || (found.empty() && !sent.starts_with(received))) std::abort();
    return 0;
}
