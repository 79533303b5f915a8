// What passes does not depend on how the stream was split, and holds no call of a tool that is not allowed.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>

#include "proxy/fault.hpp"
#include "proxy/model/event_stream.hpp"
#include "proxy/model/reply_check.hpp"

namespace {

template <typename Allows>
std::optional<std::string> passed_events(std::string_view text, std::size_t piece_size, Allows allows) {
    using namespace cordon::proxy;
    ReplyCheck check(allows, [](const std::string&) {});
    EventStream events([&](std::string& json) { return check.check(json); });
    std::string out;
    try {
        for (std::size_t at = 0; at < text.size(); at += piece_size) {
            std::string piece(text.substr(at, piece_size));
            events.pass(piece);
            out += piece;
        }
    } catch (const Fault&) {
        return std::nullopt;
    }
    return out;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    const auto only_read = [](const std::string& name) { return name == "Read"; };
    const auto whole = passed_events(text, size + 1, only_read);
    if (whole != passed_events(text, size % 7 + 1, only_read)) std::abort();
    if (!whole) return 0;
    const auto again = passed_events(*whole, whole->size() + 1, [](const std::string& name) {
        if (name != "Read" && !name.starts_with("cordon_denied_")) std::abort();
        return true;
    });
    if (again && again != whole) std::abort();
    return 0;
}
