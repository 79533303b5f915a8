// A token planted in any text, in any form, is masked wherever the text is split, and no byte is lost.
#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "base/screen.hpp"
#include "base/secret_text.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace cordon;
    constexpr std::size_t choices = 4;
    if (size < choices) return 0;
    const std::string token = "made/up+token=0123456789";
    const std::string noise(reinterpret_cast<const char*>(data) + choices, size - choices);
    const std::size_t place = std::min<std::size_t>(data[0], noise.size());

    std::string form(data[1] % 2 == 0 ? token : base64(noise.substr(0, data[1] % 3) + token).reveal());
    const std::size_t escaped = data[2] % form.size();
    form.replace(escaped, 1, fmt::format("%{:02x}", form[escaped]));
    const std::string text = noise.substr(0, place) + form + noise.substr(place);

    Screen screen;
    screen.add("TOKEN", token);
    BodyScreen body(screen);
    SecretNames found;
    std::string out;
    const std::size_t step = data[3] + 1U;
    for (std::size_t at = 0; at < text.size(); at += step) {
        std::string piece = text.substr(at, step);
        body.pass(piece, at + step >= text.size(), found);
        out += piece;
    }
    if (out.size() != text.size() || found.empty()) std::abort();
    // A short line that ends a piece is an event, and is not held back.
    if (noise.find_first_of("\r\n") == std::string::npos && !screen.find(out).empty()) std::abort();
    if (out.substr(place + form.size() / 2, 4) != "****") std::abort();
    return 0;
}
