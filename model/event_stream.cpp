#include "model/event_stream.hpp"

#include <algorithm>
#include <utility>

#include "base/json.hpp"
#include "base/text.hpp"
#include "model/protocol.hpp"

namespace cordon::model {

void EventStream::pass(std::string& piece, bool last, const Check& check) {
    // The last event may lack its closing empty line, so one is added. If its JSON is cut short, the check fails.
    const bool is_whole =
        piece.empty() ? line_.empty() && !has_data_ : piece.ends_with("\n\n") || piece.ends_with("\r\n\r\n");
    if (last && !is_whole) piece += "\n\n";
    std::string out;
    std::string_view rest = piece;
    while (!rest.empty()) {
        if (std::exchange(after_cr_, false) && rest.front() == '\n') {
            rest.remove_prefix(1);
            continue;
        }
        const std::size_t end =
            std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; }) - rest.begin();
        line_ += rest.substr(0, end);
        if (line_.size() + lines_.size() > largest_event) {
            throw BadReply("an event is larger than " + human_bytes(largest_event));
        }
        if (end == rest.size()) break;
        after_cr_ = rest[end] == '\r';
        rest.remove_prefix(end + 1);
        without_bom(line_).empty() ? end_event(out, check) : take_line(out);
        line_.clear();
    }
    piece = std::move(out);
}

void EventStream::take_line(std::string& out) {
    const std::string_view line = without_bom(line_);

    const std::string_view name = line.substr(0, line.find(':'));
    if (name == "data") {
        std::string_view value = line.substr(std::min(name.size() + 1, line.size()));
        if (value.starts_with(' ')) value.remove_prefix(1);
        if (std::exchange(has_data_, true)) data_ += '\n';
        data_ += value;
    } else if (name.empty() && lines_.empty()) {
        // A comment between events is a keep-alive, so it is passed on at once.
        out.append(line) += '\n';
        return;
    } else if (name == "event" || name == "id" || name == "retry") {
        has_names_ |= name == "event";
    } else {
        return;
    }
    lines_.append(line) += '\n';
}

void EventStream::end_event(std::string& out, const Check& check) {
    const auto events = has_data_ ? check(data_) : std::nullopt;
    if (!events) out += lines_ + '\n';
    // A comment keeps the client waiting while events are held back.
    if (events && events->empty()) out += ":\n";
    for (const std::string& data : events.value_or(std::vector<std::string>())) {
        const std::string type = has_names_ ? Json::parse_or_null(data)["type"].text() : "";
        out += (type.empty() ? "" : "event: " + printable(type) + "\n") + "data: " + data + "\n\n";
    }
    lines_.clear();
    data_.clear();
    has_data_ = false;
}

std::string EventStream::error_event(const std::string& error) const {
    return "event: error\ndata: " + error + "\n\n";
}

}  // namespace cordon::model
