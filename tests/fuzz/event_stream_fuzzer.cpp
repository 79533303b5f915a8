// What passes does not depend on how the stream was split, and holds no call of a tool that is not allowed.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>

#include "model/protocol.hpp"

namespace {

template <typename Allows>
std::optional<std::string> passed_events(std::string_view text, std::size_t piece_size, Allows allows) {
    using namespace cordon;
    const auto judge = [&](const std::string& name) { return policy::Verdict{allows(name)}; };
    const auto reader =
        model::protocol_named("anthropic").read_reply("text/event-stream", {judge, [](const model::ToolCall&) {}});
    std::string out;
    try {
        for (std::size_t at = 0; at < text.size(); at += piece_size) {
            std::string piece(text.substr(at, piece_size));
            reader->pass(piece, false);
            out += piece;
        }
    } catch (const model::BadReply&) {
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
