#include "audit/log.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/json/serialize.hpp>
#include <charconv>
#include <chrono>
#include <iterator>

#include "base/error.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"

namespace cordon::audit {
namespace {

std::string json_string(std::string_view text) {
    return boost::json::serialize(boost::json::string_view(valid_utf8(text)));
}

// The fields of one record, each with its leading comma.
class Fields {
public:
    explicit Fields(std::string& line) : line_(line) {}

    template <typename Value>
    Fields& raw(std::string_view name, const Value& value) {
        fmt::format_to(std::back_inserter(line_), R"(,"{}":{})", name, value);
        return *this;
    }
    Fields& text(std::string_view name, std::string_view value) { return raw(name, json_string(value)); }
    Fields& text_if_any(std::string_view name, std::string_view value) {
        return value.empty() ? *this : text(name, value);
    }
    Fields& list(std::string_view name, const std::vector<std::string>& values) {
        std::vector<std::string> items;
        for (const std::string& value : values) items.push_back(json_string(value));
        return raw(name, "[" + join(items, ",") + "]");
    }
    Fields& verdict(const policy::Verdict& value) {
        text("verdict", value.allowed ? "allow" : "deny");
        return text("reason", value.reason).text_if_any("cure", value.cure);
    }

    void operator()(const Start& start) {
        text("event", "start").raw("version", format_version).text("cordon", CORDON_VERSION);
        list("command", start.command).raw("policy", start.policy_json);
        text_if_any("model_credential", start.model_credential);
        text_if_any("github_credential", start.github_credential);
    }
    void operator()(const Request& request) {
        text("event", "request").text("route", request.route).text("method", request.method);
        text("host", request.host).raw("port", request.port).text("path", request.path);
        verdict(request.verdict).text_if_any("secret", request.secret);
        if (request.status != 0) raw("status", request.status);
    }
    void operator()(const Response& response) {
        text("event", "response").raw("request", response.request).text("host", response.host);
        raw("status", response.status).raw("bytes_sent", response.bytes_sent);
        raw("bytes_received", response.bytes_received).raw("ms", fmt::format("{:.3f}", response.milliseconds));
        if (const auto& usage = response.usage) {
            text("model", usage->model).raw("input_tokens", usage->input_tokens);
            raw("output_tokens", usage->output_tokens).raw("cache_read_tokens", usage->cache_read_tokens);
            raw("cache_write_tokens", usage->cache_write_tokens).raw("cost_usd", usage->cost_usd);
        }
        if (!response.screened.empty()) list("screened", response.screened);
        text_if_any("error", response.error);
    }
    void operator()(const Dns& dns) { text("event", "dns").text("name", dns.name).verdict(dns.verdict); }
    void operator()(const Connect& connect) {
        text("event", "connect").text("host", connect.host).raw("port", connect.port).verdict(connect.verdict);
    }
    void operator()(const Tool& tool) { text("event", "tool").text("name", tool.name).verdict(tool.verdict); }
    void operator()(const Exec& exec) {
        text("event", "exec").text("name", exec.name).list("arguments", exec.arguments).verdict(exec.verdict);
    }
    void operator()(const Change& change) {
        text("event", "change").text("path", change.path).text("kind", change.kind).text("fate", change.fate);
        text_if_any("reason", change.reason);
    }
    void operator()(const End& end) {
        text("event", "end").text("outcome", end.outcome).raw("exit", end.exit).raw("applied", end.applied);
        text_if_any("message", end.message);
    }

private:
    std::string& line_;
};

// RFC 3339. The C library's gmtime would read the time zone's file, which the confined proxy cannot.
std::string timestamp() {
    using namespace std::chrono;
    const auto now = floor<milliseconds>(system_clock::now());
    const year_month_day date(floor<days>(now));
    const hh_mm_ss time(now - floor<days>(now));
    return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", int{date.year()}, unsigned{date.month()},
                       unsigned{date.day()}, time.hours().count(), time.minutes().count(), time.seconds().count(),
                       time.subseconds().count());
}

constexpr std::string_view line_opening = R"({"seq":)";

}  // namespace

Log::Log(Fd file) : file_(std::move(file)), digest_(64, '0') {}

std::uint64_t Log::append(const Record& record) {
    std::string line;
    line.reserve(512);
    fmt::format_to(std::back_inserter(line), R"({}{},"time":"{}")", line_opening, next_seq_, timestamp());
    Fields fields(line);
    std::visit(fields, record);
    fields.text("prev", digest_);
    line += '}';
    std::string digest = sha256(line);
    line += '\n';
    write_all(file_.get(), line, "the audit log");
    digest_ = std::move(digest);
    return next_seq_++;
}

void Log::take_over() {
    struct stat status{};
    check(::fstat(file_.get(), &status), "cannot read the audit log");
    const auto size = static_cast<std::size_t>(status.st_size);
    void* mapping = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, file_.get(), 0);
    if (mapping == MAP_FAILED) throw SystemError(errno, "cannot read the audit log");
    std::string_view whole_lines(static_cast<const char*>(mapping), size);
    whole_lines = whole_lines.substr(0, whole_lines.rfind('\n'));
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
    next_seq_ = seq + 1;
    digest_ = sha256(last);
}

}  // namespace cordon::audit
