#include "audit/reader.hpp"

#include <unistd.h>

#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"

namespace cordon::audit {
namespace {

// The longest record is the first, with the command and the expanded policy.
constexpr std::size_t longest_line = 32U << 20;

}  // namespace

policy::Remedies remedies_of(const Json& entry) {
    if (!entry.has("remedies")) return remedies_in_old_cure(entry["cure"].view());
    policy::Remedies remedies;
    for (const Json& remedy : entry["remedies"].items()) {
        if (const auto list = policy::list_named(remedy["list"].view()))
            remedies.push_back({*list, remedy["value"].text()});
    }
    return remedies;
}

// The values in such a cure are not quoted. A tool's cure can have several options, whose values have no blanks.
// Any other cure is one option, and all the rest is its value.
policy::Remedies remedies_in_old_cure(std::string_view cure) {
    const std::size_t blank = cure.find(' ');
    if (blank == std::string_view::npos) return {};
    const bool several = cure.starts_with("--allow-tool ") || cure.starts_with("--mode ");
    const auto words = several ? split(cure, ' ') : std::vector{cure.substr(0, blank), cure.substr(blank + 1)};
    policy::Remedies remedies;
    for (std::size_t at = 0; at + 1 < words.size(); at += 2) {
        if (const auto list = policy::list_of_option(words[at]))
            remedies.push_back({*list, std::string(words[at + 1])});
    }
    return remedies;
}

void read_log(int log, const std::function<void(const Line&)>& visit) {
    std::uint64_t lines = 0;
    const auto take_line = [&](std::string_view bytes, bool whole) {
        const Line line{++lines, bytes, whole, Json::parse_or_null(bytes)};
        if (line.number == 1 && line.entry["version"].count() > format_version) {
            fail("the audit log has format {}, and this cordon reads format {}; upgrade it",
                 line.entry["version"].count(), format_version);
        }
        visit(line);
    };
    constexpr std::size_t chunk_size = 65536;
    const auto chunk = std::make_unique_for_overwrite<char[]>(chunk_size);
    std::string begun;  // a line that started in an earlier chunk
    for (off_t offset = 0;;) {
        const ssize_t count = check(::pread(log, chunk.get(), chunk_size, offset), "cannot read the audit log");
        if (count == 0) break;
        offset += count;
        std::string_view rest(chunk.get(), count);
        for (std::size_t end; (end = rest.find('\n')) != std::string_view::npos; rest.remove_prefix(end + 1)) {
            take_line(begun.empty() ? rest.substr(0, end) : begun.append(rest.substr(0, end)), true);
            begun.clear();
        }
        begun += rest;
        if (begun.size() > longest_line) fail("line {} of the audit log is longer than 32 MiB", lines + 1);
    }
    if (!begun.empty()) take_line(begun, false);
}

}  // namespace cordon::audit
