// The input is a path, then patterns, one a line.
#include <cstdint>
#include <cstdlib>

#include "base/text.hpp"
#include "policy/rules/path_patterns.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace cordon;
    const std::string_view input(reinterpret_cast<const char*>(data), size);
    const std::string_view path = input.substr(0, input.find('\n'));
    for (const std::string_view name : split(path, '/')) {
        if (name.empty() || name.find('\0') != std::string_view::npos) return 0;
    }
    for (const auto& pattern : policy::parse_patterns(input.substr(path.size()))) {
        if (!pattern.matches(path, true)) {
            if (pattern.matches(path, false)) std::abort();
            continue;
        }
        // The survey skips a folder on this answer, so it must never rule out a match.
        for (auto slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/', slash + 1)) {
            if (!pattern.may_match_below(path.substr(0, slash))) std::abort();
        }
        if (!pattern.is_anchored() && !pattern.matches("deeper/" + std::string(path), true)) std::abort();
    }
    return 0;
}
