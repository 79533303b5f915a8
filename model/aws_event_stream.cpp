#include "model/aws_event_stream.hpp"

#include <zlib.h>
#include "base/json.hpp"
#include "base/secret_text.hpp"
#include "base/text.hpp"
#include "model/protocol.hpp"

namespace cordon::model {
namespace {

// A frame is its length, its headers' length, a checksum of those, the headers, the payload, and a checksum of it all.
constexpr std::size_t prelude_size = 12;
constexpr std::size_t checksum_size = 4;

std::size_t number_at(std::string_view bytes, std::size_t at) {
    std::size_t number = 0;
    for (const char byte : bytes.substr(at, 4)) number = number << 8 | static_cast<unsigned char>(byte);
    return number;
}

std::size_t checksum_of(std::string_view bytes) {
    return ::crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

void append_number(std::string& bytes, std::size_t number, int size = 4) {
    while (size-- > 0) bytes += static_cast<char>(number >> (8 * size));
}

std::string frame_of(std::string_view kind, std::string_view type, const std::string& payload) {
    constexpr char text_value = 7;
    std::string headers;
    for (const auto& [name, value] : {std::pair<std::string, std::string_view>{":" + std::string(kind) + "-type", type},
                                      {":content-type", "application/json"},
                                      {":message-type", kind}}) {
        headers += static_cast<char>(name.size()) + name + text_value;
        append_number(headers, value.size(), 2);
        headers += value;
    }
    std::string frame;
    append_number(frame, prelude_size + headers.size() + payload.size() + checksum_size);
    append_number(frame, headers.size());
    append_number(frame, checksum_of(frame));
    frame += headers + payload;
    append_number(frame, checksum_of(frame));
    return frame;
}

// The payload decides, whatever the headers say: it has an event's bytes, or it is an error.
std::string checked_frame(std::string_view frame, const Framing::Check& check) {
    const std::size_t start = prelude_size + number_at(frame, 4);
    const std::size_t end = frame.size() - checksum_size;
    if (start > end || number_at(frame, end) != checksum_of(frame.substr(0, end)))
        throw BadReply("a frame of its stream is damaged");
    const std::string_view text = frame.substr(start, end - start);
    const auto [document, problem] = parse_json(text.empty() ? "{}" : text);
    if (!problem.empty()) throw BadReply("a frame of its stream " + problem);
    const Json payload(document);
    const auto data = payload.has("bytes") ? from_base64(payload["bytes"].view()) : R"({"type": "error"})";
    if (!data) throw BadReply("a frame of its stream is not in base64");
    const auto events = check(*data);
    if (!events || !payload.has("bytes")) return std::string(frame);
    std::string frames;
    for (const std::string& event : events->empty() ? std::vector<std::string>{R"({"type":"ping"})"} : *events)
        frames += frame_of("event", "chunk", Json::object({{"bytes", base64(event).reveal()}}).dump());
    return frames;
}

}  // namespace

void AwsEventStream::pass(std::string& piece, bool last, const Check& check) {
    unread_ += piece;
    piece.clear();
    std::string_view rest = unread_;
    while (rest.size() >= prelude_size) {
        const std::size_t size = number_at(rest, 0);
        if (number_at(rest, 8) != checksum_of(rest.substr(0, 8)) || size < prelude_size + checksum_size)
            throw BadReply("a frame of its stream is damaged");
        if (size > largest_event) throw BadReply("an event is larger than " + human_bytes(largest_event));
        if (rest.size() < size) break;
        piece += checked_frame(rest.substr(0, size), check);
        rest.remove_prefix(size);
    }
    unread_.erase(0, unread_.size() - rest.size());
    if (last && !unread_.empty()) throw BadReply("its stream ended in the middle of a frame", true);
}

std::string AwsEventStream::error_event(const std::string& error) const {
    return frame_of("exception", "modelStreamErrorException", error);
}

}  // namespace cordon::model
