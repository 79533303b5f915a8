// A line that the rules allow is still allowed after another allowed one, and nothing that follows it passes unjudged.
#include <cstdint>
#include <cstdlib>

#include "base/json.hpp"
#include "base/text.hpp"
#include "policy/rules/tools.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace cordon;
    static const policy::Policy policy{.tools = {"Bash(npm test:*)", "Bash(ls)", "!Bash(npm test -u:*)"}};
    const auto allows = [](const std::string& line) {
        return policy::judge_tool(policy, "Bash", Json::object({{"command", line}}).dump()).allowed;
    };
    const std::string line = valid_utf8({reinterpret_cast<const char*>(data), size});
    if (allows(line) && (!allows("ls\n" + line) || allows(line + "\n\nrm x"))) std::abort();
    return 0;
}
