#include "workspace/diff/large_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "workspace/patch/syntax.hpp"

namespace cordon::workspace {
namespace {

constexpr std::size_t anchor_bytes = 128;
constexpr int context_lines = 3;

std::size_t common_start(std::string_view left, std::string_view right) {
    return std::ranges::mismatch(left, right).in1 - left.begin();
}

std::size_t common_end(std::string_view left, std::string_view right) {
    return std::mismatch(left.rbegin(), left.rend(), right.rbegin(), right.rend()).first - left.rbegin();
}

// The next place where two texts agree again. It looks twice as far each time, so the cost follows the edit's size.
std::optional<SharedRun> next_shared(std::string_view old_rest, std::string_view new_rest) {
    for (std::size_t reach = anchor_bytes; old_rest.size() >= anchor_bytes; reach *= 2) {
        const std::size_t from = std::min(reach, old_rest.size() - anchor_bytes);
        const std::string_view anchor = old_rest.substr(from, anchor_bytes);
        const std::string_view window = new_rest.substr(0, 2 * reach + anchor_bytes);
        // Try the same offset first, because in repetitive text it is the likeliest match.
        const void* found = from <= window.size() && window.substr(from).starts_with(anchor)
                                ? window.data() + from
                                : ::memmem(window.data(), window.size(), anchor.data(), anchor.size());
        if (found != nullptr) {
            const auto to = static_cast<std::size_t>(static_cast<const char*>(found) - window.data());
            const std::size_t back = common_end(old_rest.substr(0, from), new_rest.substr(0, to));
            return SharedRun{from - back, to - back, back + common_start(old_rest.substr(from), new_rest.substr(to))};
        }
        if (reach >= std::max(old_rest.size(), new_rest.size())) break;
    }
    return std::nullopt;
}

// The first run is the texts' common start, and the last is their common end. Either may be empty.
std::vector<SharedRun> find_shared(std::string_view old_text, std::string_view new_text) {
    const std::size_t start = common_start(old_text, new_text);
    const std::size_t end = common_end(old_text.substr(start), new_text.substr(start));
    old_text.remove_suffix(end);
    new_text.remove_suffix(end);
    std::vector<SharedRun> runs{{0, 0, start}};
    for (std::size_t old_at = start, new_at = start;;) {
        const auto run = next_shared(old_text.substr(old_at), new_text.substr(new_at));
        if (!run) break;
        runs.push_back({old_at + run->old_start, new_at + run->new_start, run->size});
        old_at += run->old_start + run->size;
        new_at += run->new_start + run->size;
    }
    runs.push_back({old_text.size(), new_text.size(), end});
    return runs;
}

std::size_t count_lines(std::string_view text) {
    return std::ranges::count(text, '\n') + (text.empty() || text.ends_with('\n') ? 0 : 1);
}

std::string_view first_lines(std::string_view text) {
    std::size_t end = 0;
    for (int line = 0; line < context_lines && end < text.size(); ++line) {
        end = std::min(text.find('\n', end), text.size() - 1) + 1;
    }
    return text.substr(0, end);
}

std::string_view last_lines(std::string_view text) {
    std::size_t start = text.size();
    for (int line = 0; line < context_lines && start > 0; ++line) {
        start = start < 2 ? 0 : text.rfind('\n', start - 2) + 1;
    }
    return text.substr(start);
}

class TextHunks {
public:
    TextHunks(std::string_view old_text, std::string_view new_text, const WriteText& write)
        : old_(old_text), new_(new_text), write_(write) {}

    void write_all(const std::vector<SharedRun>& runs) {
        std::size_t old_at = 0;
        std::size_t new_at = 0;
        for (const SharedRun& bytes : runs) {
            const bool is_last = &bytes == &runs.back();
            const SharedRun run = whole_lines(bytes, is_last);
            if (run.size == 0 && !is_last) continue;
            add('-', old_.substr(old_at, run.old_start - old_at));
            add('+', new_.substr(new_at, run.new_start - new_at));
            add_shared(old_.substr(run.old_start, run.size), is_last);
            old_at = run.old_start + run.size;
            new_at = run.new_start + run.size;
        }
    }

private:
    [[nodiscard]] SharedRun whole_lines(SharedRun run, bool is_last) const {
        const auto starts_line = [](std::string_view text, std::size_t at) { return at == 0 || text[at - 1] == '\n'; };
        std::string_view shared = old_.substr(run.old_start, run.size);
        std::size_t skipped = 0;
        if (!starts_line(old_, run.old_start) || !starts_line(new_, run.new_start)) {
            skipped = shared.find('\n') == std::string_view::npos ? shared.size() : shared.find('\n') + 1;
        }
        shared.remove_prefix(skipped);
        return {run.old_start + skipped, run.new_start + skipped, is_last ? shared.size() : shared.rfind('\n') + 1};
    }

    void add(char sign, std::string_view lines) {
        if (!lines.empty()) parts_.emplace_back(sign, lines);
    }

    // Shared lines end the open hunk and begin the next, unless they are so few that the two hunks would touch.
    void add_shared(std::string_view lines, bool is_last) {
        const std::string_view after = parts_.empty() ? "" : first_lines(lines);
        const std::string_view before = is_last ? "" : last_lines(lines);
        if (!is_last && !parts_.empty() && after.size() + before.size() >= lines.size()) return add(' ', lines);
        add(' ', after);
        write_hunk();
        if (is_last) return;
        const std::size_t between =
            count_lines(lines.substr(after.size(), lines.size() - after.size() - before.size()));
        old_lines_ += between;
        new_lines_ += between;
        add(' ', before);
    }

    void write_hunk() {
        if (parts_.empty()) return;
        std::size_t old_count = 0;
        std::size_t new_count = 0;
        for (const auto& [sign, lines] : parts_) {
            const std::size_t count = count_lines(lines);
            old_count += sign == '+' ? 0 : count;
            new_count += sign == '-' ? 0 : count;
        }
        write_(fmt::format("@@ -{},{} +{},{} @@\n", old_lines_ + (old_count > 0 ? 1 : 0), old_count,
                           new_lines_ + (new_count > 0 ? 1 : 0), new_count));
        for (const auto& [sign, lines] : parts_) write_lines(sign, lines);
        old_lines_ += old_count;
        new_lines_ += new_count;
        parts_.clear();
    }

    void write_lines(char sign, std::string_view lines) const {
        const bool ends_whole = lines.ends_with('\n');
        while (!lines.empty()) {
            const std::string_view line = lines.substr(0, std::min(lines.find('\n'), lines.size() - 1) + 1);
            write_({&sign, 1});
            write_(line);
            lines.remove_prefix(line.size());
        }
        if (!ends_whole) write_(fmt::format("\n{}", no_newline_mark));
    }

    std::string_view old_;
    std::string_view new_;
    const WriteText& write_;
    std::vector<std::pair<char, std::string_view>> parts_;  // of the open hunk
    std::size_t old_lines_ = 0;                             // before the open hunk
    std::size_t new_lines_ = 0;
};

}  // namespace

bool is_binary(std::string_view content) {
    return content.substr(0, 8000).find('\0') != std::string_view::npos;
}

void write_large_body(std::string_view old_content, std::string_view new_content, const WriteText& write) {
    const std::vector<SharedRun> shared = find_shared(old_content, new_content);
    if (is_binary(old_content) || is_binary(new_content))
        return write_binary_body(old_content, new_content, shared, write);
    TextHunks(old_content, new_content, write).write_all(shared);
}

}  // namespace cordon::workspace
