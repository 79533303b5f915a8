#include "agents/inputs.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/json_schema.hpp"
#include "base/text.hpp"
#include "sandbox/plan/paths.hpp"

namespace cordon::agents {

std::string checked_text(std::string_view bytes, std::string_view source) {
    if (bytes.find('\0') != std::string_view::npos)
        fail("{} is not UTF-8 text (is it UTF-16?); save it as UTF-8", source);
    const std::string valid = valid_utf8(bytes);
    if (valid.size() == bytes.size()) return std::string(without_bom(bytes));
    const auto first_fault = std::ranges::mismatch(bytes, valid).in1;
    fail("{} is not UTF-8 text, at line {}; convert it, for example with iconv -f latin1 -t utf-8", source,
         1 + std::count(bytes.begin(), first_fault, '\n'));
}

std::string read_text(const std::string& path, const policy::Policy& policy, std::size_t limit) {
    return checked_text(sandbox::read_named_file(path, policy.workspace, limit), path);
}

std::string read_schema(const std::string& path, const policy::Policy& policy) {
    constexpr std::size_t longest_schema = 100 << 10;  // it goes on a command line
    const auto [document, problem] = parse_json(read_text(path, policy, longest_schema), RepeatedKeys::last_wins);
    const Json schema(document);
    try {
        if (!problem.empty()) fail("it {}", problem);
        if (schema["type"].view() != "object") fail(R"(its top level needs "type": "object")");
        first_misfit(Json(), schema);  // called only because it throws if the schema is invalid
        return schema.dump();
    } catch (const std::exception& error) {
        fail("{} is not a usable JSON Schema: {}", path, error.what());
    }
}

}  // namespace cordon::agents
