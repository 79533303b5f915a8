// For each protocol's stream: what passes does not depend on how it was split, and holds no call that is not allowed.
#include <zlib.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <optional>

#include "base/secret_text.hpp"
#include "base/text.hpp"
#include "model/protocol.hpp"

namespace {

using namespace cordon;

struct Stream {
    const char* protocol;
    const char* endpoint = "";
    const char* type = "text/event-stream";
};

constexpr std::array streams{Stream{"anthropic"}, Stream{"openai", "/responses"}, Stream{"openai", "/chat/completions"},
                             Stream{"gemini"}, Stream{"bedrock", "", "application/vnd.amazon.eventstream"}};

void append_number(std::string& bytes, std::size_t number) {
    for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift);
}

// No fuzzer would find the checksums, so each event gets its frame here. Other lines stay as they are.
std::string in_frames(std::string_view text) {
    std::string frames;
    for (const std::string_view line : split(text, '\n')) {
        if (line.starts_with('!')) frames += line.substr(1);
        if (!line.starts_with("data:")) continue;
        const std::string payload = R"({"bytes":")" + std::string(base64(line.substr(5)).reveal()) + "\"}";
        std::string frame;
        const auto append_checksum = [&] {
            append_number(frame, ::crc32_z(0, reinterpret_cast<const Bytef*>(frame.data()), frame.size()));
        };
        append_number(frame, payload.size() + 16);
        append_number(frame, 0);
        append_checksum();
        frame += payload;
        append_checksum();
        frames += frame;
    }
    return frames;
}

template <typename Allows>
std::optional<std::string> passed_events(const Stream& stream, std::string_view text, std::size_t piece_size,
                                         Allows allows) {
    const auto reader =
        model::protocol_named(stream.protocol)
            .read_reply(
                {.endpoint = stream.endpoint}, stream.type,
                {[](const std::string& name) { return name == "Bash"; },
                 [&](const std::string& name, std::string_view input) { return policy::Verdict{allows(name, input)}; },
                 [](const model::ToolCall&) {}});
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
    reader->finish();
    return out;
}

bool is_allowed(const std::string& name, std::string_view input) {
    return name == "Read" || (name == "Bash" && contains(input, "test"));
}

void check(const Stream& stream, std::string_view text) {
    const auto whole = passed_events(stream, text, text.size() + 1, is_allowed);
    if (whole != passed_events(stream, text, text.size() % 7 + 1, is_allowed)) std::abort();
    if (!whole) return;
    passed_events(stream, *whole, whole->size() + 1, [](const std::string& name, std::string_view input) {
        if (!is_allowed(name, input) && !name.starts_with(model::refused_tool_prefix)) std::abort();
        return true;
    });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    for (const Stream& stream : streams)
        check(stream, &stream == &streams.back() ? in_frames(text) : std::string(text));
    return 0;
}
