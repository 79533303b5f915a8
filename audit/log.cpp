#include "audit/log.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>

#include "audit/results.hpp"
#include "audit/seal.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"

namespace cordon::audit {
namespace {

// Plain ASCII, the usual case, skips the JSON library, because every request writes two records.
void append_string(std::string& line, std::string_view text) {
    const auto is_plain = [](unsigned char byte) { return byte >= 0x20 && byte < 0x7f && byte != '"' && byte != '\\'; };
    if (std::ranges::all_of(text, is_plain)) {
        line.append(1, '"').append(text).push_back('"');
    } else {
        line += Json(valid_utf8(text)).dump();
    }
}

template <typename Number, typename... Format>
void append_number(std::string& line, Number value, Format... format) {
    std::array<char, 32> digits;
    const auto [end, error] = std::to_chars(digits.begin(), digits.end(), value, format...);
    if (error != std::errc()) fail("a number is too large for the audit log");
    line.append(digits.begin(), end);
}

// The fields of one record, each with its leading comma. They are appended as text, because building a document for
// each record would slow every request.
class Fields {
public:
    explicit Fields(std::string& line) : line_(line) {}

    Fields& raw(std::string_view name, std::string_view json) {
        line_.append(",\"").append(name).append("\":").append(json);
        return *this;
    }
    template <typename Number, typename... Format>
    Fields& number(std::string_view name, Number value, Format... format) {
        append_number(raw(name, "").line_, value, format...);
        return *this;
    }
    Fields& text(std::string_view name, std::string_view value) {
        append_string(raw(name, "").line_, value);
        return *this;
    }
    Fields& text_if_any(std::string_view name, std::string_view value) {
        return value.empty() ? *this : text(name, value);
    }
    Fields& list(std::string_view name, const std::vector<std::string>& values) {
        raw(name, "[");
        for (const std::string& value : values) append_string(&value == values.data() ? line_ : line_ += ',', value);
        line_ += ']';
        return *this;
    }
    Fields& verdict(const policy::Verdict& value) {
        text("verdict", value.allowed ? "allow" : "deny");
        return text("reason", value.reason).cure(value.remedies);
    }
    Fields& cure(const policy::Remedies& changes) {
        if (changes.empty()) return *this;
        std::vector<Json> remedies;
        for (const policy::Remedy& remedy : changes)
            remedies.push_back(Json::object({{"list", name_of(remedy.list)}, {"value", valid_utf8(remedy.value)}}));
        return text("cure", policy::cure_of(changes)).raw("remedies", Json(remedies).dump());
    }

    void operator()(const Start& start) {
        text("event", "start").number("version", format_version).text("cordon", CORDON_VERSION);
        list("command", start.command).raw("policy", start.policy_json);
        text_if_any("model_credential", start.model_credential);
        text_if_any("github_credential", start.github_credential);
        if (!start.agent_held.empty()) list("agent_held", start.agent_held);
        text_if_any("continues", start.continues);
    }

    void operator()(const Phase& phase) {
        text("event", "phase").text("name", phase.name).text_if_any("command", phase.command);
    }
    void operator()(const Request& request) {
        text("event", "request").text("route", request.route).text("method", request.method);
        text("host", request.host).number("port", request.port).text("path", request.path);
        verdict(request.verdict).text_if_any("secret", request.secret);
        if (request.status != 0) number("status", request.status);
        if (request.websocket) raw("websocket", "true");
    }
    void operator()(const Response& response) {
        text("event", "response").number("request", response.request).text("host", response.host);
        number("status", response.status).number("bytes_sent", response.bytes_sent);
        number("bytes_received", response.bytes_received)
            .number("ms", response.milliseconds, std::chars_format::fixed, 3);
        if (const auto& usage = response.usage) {
            text("model", usage->model).number("input_tokens", usage->input_tokens);
            number("output_tokens", usage->output_tokens).number("cache_read_tokens", usage->cache_read_tokens);
            number("cache_write_tokens", usage->cache_write_tokens).number("cost_usd", usage->cost_usd);
            if (usage->price_guessed) raw("price_guessed", "true");
        }
        if (!response.screened.empty()) list("screened", response.screened);
        text_if_any("error", response.error);
    }
    void operator()(const Dns& dns) { text("event", "dns").text("name", dns.name).verdict(dns.verdict); }
    void operator()(const Connect& connect) {
        text("event", "connect").text("host", connect.host).number("port", connect.port).verdict(connect.verdict);
    }
    void operator()(const Tool& tool) {
        text("event", "tool").text("name", tool.name).text_if_any("input", tool.input).verdict(tool.verdict);
        if (tool.overrules != 0) number("overrules", tool.overrules);
    }
    void operator()(const Exec& exec) {
        text("event", "exec").text("name", exec.name).list("arguments", exec.arguments).verdict(exec.verdict);
    }
    void operator()(const Change& change) {
        text("event", "change").text("path", change.path).text("kind", change.kind).text("fate", change.fate);
        text_if_any("reason", change.reason).text_if_any("flag", change.flag);
    }
    void operator()(const Hidden& hidden) {
        text("event", "hidden").text("path", hidden.path).text("how", hidden.how).text("reason", hidden.reason);
        text_if_any("cure", hidden.cure);
    }
    void operator()(const Missed& missed) {
        text("event", "missed").text("name", missed.name).text("reason", missed.reason).cure(missed.remedies);
    }
    void operator()(const Screened& screened) {
        text("event", "screened").text("secret", screened.secret).text("place", screened.place);
    }
    void operator()(const End& end) {
        text("event", "end")
            .text("outcome", end.outcome)
            .number("exit", end.exit)
            .raw("applied", end.applied ? "true" : "false");
        if (end.setup) raw("setup", json_of(*end.setup).dump());
        if (end.check) raw("check", json_of(*end.check).dump());
        text_if_any("message", end.message).text("limits_enforced_by", end.limits_enforced_by).raw("files", "{");
        for (const FileDigest& file : end.files) {
            append_string(&file == end.files.data() ? line_ : line_ += ',', sealed_name(file.name));
            append_string(line_ += ':', file.sha256);
        }
        line_ += '}';
    }

private:
    std::string& line_;
};

// Writes RFC 3339 by hand, because gmtime() would open the time zone file, which the confined proxy cannot do.
void append_timestamp(std::string& line) {
    using namespace std::chrono;
    const auto now = floor<milliseconds>(system_clock::now());
    const year_month_day date(floor<days>(now));
    const hh_mm_ss time(now - floor<days>(now));
    const auto part = [&](std::int64_t value, std::int64_t first_place, char after) {
        for (std::int64_t place = first_place; place > 0; place /= 10)
            line += static_cast<char>('0' + value / place % 10);
        line += after;
    };
    part(int{date.year()}, 1000, '-');
    part(unsigned{date.month()}, 10, '-');
    part(unsigned{date.day()}, 10, 'T');
    part(time.hours().count(), 10, ':');
    part(time.minutes().count(), 10, ':');
    part(time.seconds().count(), 10, '.');
    part(time.subseconds().count(), 100, 'Z');
}

constexpr std::string_view line_opening = R"({"seq":)";

}  // namespace

Log::Log(Fd file) : file_(std::move(file)), digest_(digest_before_first) {}

std::uint64_t Log::append(const Record& record) {
    // A failed write may have left half a line, and a new record would be joined to it.
    if (torn_) fail("cannot write the audit log after an earlier failure");
    line_ = line_opening;
    append_number(line_, next_seq_);
    append_timestamp(line_ += R"(,"time":")");
    line_ += '"';
    Fields fields(line_);
    std::visit(fields, record);
    line_.append(R"(,"prev":")").append(digest_).append("\"}");
    std::string digest = sha256(line_);
    torn_ = true;
    write_all(file_.get(), line_ += '\n', "the audit log");
    torn_ = false;
    digest_ = std::move(digest);
    return next_seq_++;
}

void Log::take_over() {
    struct stat status{};
    check(::fstat(file_.get(), &status), "cannot read the audit log");
    const auto size = static_cast<std::size_t>(status.st_size);
    if (size == 0) return;
    void* mapping = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, file_.get(), 0);
    if (mapping == MAP_FAILED) throw SystemError(errno, "cannot read the audit log");
    std::string_view whole_lines(static_cast<const char*>(mapping), size);
    const std::size_t last_newline = whole_lines.rfind('\n');
    whole_lines = whole_lines.substr(0, last_newline == std::string_view::npos ? 0 : last_newline);
    const std::string last(whole_lines.substr(whole_lines.rfind('\n') + 1));
    ::munmap(mapping, size);

    std::uint64_t seq = 0;
    if (!last.starts_with(line_opening) ||
        std::from_chars(last.data() + line_opening.size(), last.data() + last.size(), seq).ec != std::errc()) {
        fail("the audit log's last record is damaged");
    }
    if (whole_lines.size() + 1 < size) {
        check(::ftruncate(file_.get(), static_cast<off_t>(whole_lines.size() + 1)), "cannot repair the audit log");
    }
    torn_ = false;
    next_seq_ = seq + 1;
    digest_ = sha256(last);
}

}  // namespace cordon::audit
