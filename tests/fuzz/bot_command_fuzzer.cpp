// A comment's command is one that people may type, its request is the comment's own text, and nothing that is quoted
// or fenced is ever a command.
#include <cstdint>
#include <cstdlib>

#include "base/text.hpp"
#include "bot/commands/table.hpp"
#include "bot/text/mention.hpp"
#include "bot/text/replace.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace cordon;
    using namespace cordon::bot;
    const std::string body(reinterpret_cast<const char*>(data), size);
    if (const auto call = find_call(body, "cordon")) {
        const bool is_unclear = call->command == "clarify";
        if (command_called(is_unclear ? call->request : call->command) == nullptr) std::abort();
        if (!is_unclear && !contains(replaced(body, "\r", ""), call->request)) std::abort();
        if (!contains(lower(body), "@cordon") && !trim(without_bom(body)).starts_with('/')) std::abort();
    }
    const std::string lines = replaced(body, "\r", "\n");
    if (find_call("> " + replaced(lines, "\n", "\n> "), "cordon")) std::abort();
    if (find_call("```\n" + replaced(lines, "`", "") + "\n```", "cordon")) std::abort();
    return 0;
}
