#include "audit/results.hpp"

#include <fmt/core.h>

#include "audit/wording.hpp"
#include "base/text.hpp"

namespace cordon::audit {
namespace {

Json status_as_json(const std::optional<int>& status) {
    return status ? Json(*status) : Json();
}

std::optional<int> status_in(const Json& json) {
    return json.is_number() ? std::optional(static_cast<int>(json.number())) : std::nullopt;
}

Json paths_as_json(std::vector<std::string> paths) {
    for (std::string& path : paths) path = valid_utf8(path);
    return paths;
}

std::string verdict_in_words(const CheckResult& check) {
    const std::string command = shortened(check.command, 120);
    if (check.verdict == CheckResult::verified) return "verified: the patch passes the check, " + command;
    if (check.verdict == CheckResult::merged)
        return "not verified: the patch passed the check, but was then merged with edits that the check never saw";
    if (check.verdict == CheckResult::empty) {
        return fmt::format("the patch is empty, so there is no fix to verify; the check, {}, {} as things are", command,
                           check.exit == 0 ? "passes" : "fails");
    }
    if (check.verdict == CheckResult::not_run) return "not verified: the check did not run to its end";
    const std::string how = check.exit ? fmt::format("with exit {}", *check.exit) : "because its set-up does";
    const char* before = check.exit == 127               ? "; that means that a command was not found"
                         : !check.exit_without_patch     ? ""
                         : check.exit_without_patch == 0 ? "; it passes without the patch"
                                                         : "; it was already failing without the patch";
    return fmt::format("the patch fails the check, {}, {}{}", command, how, before);
}

}  // namespace

Json json_of(const SetupResult& setup) {
    return Json::object({{"command", valid_utf8(setup.command)},
                         {"exit", status_as_json(setup.exit)},
                         {"cached", setup.cached},
                         {"saved_for", setup.saved_for},
                         {"cache_entry", valid_utf8(setup.cache_entry)},
                         {"log_tail", valid_utf8(setup.log_tail)}});
}

Json json_of(const CheckResult& check) {
    return Json::object({{"command", valid_utf8(check.command)},
                         {"exit", status_as_json(check.exit)},
                         {"passed", check.passed()},
                         {"verdict", check.verdict},
                         {"exit_without_patch", status_as_json(check.exit_without_patch)},
                         {"changed_tests", paths_as_json(check.changed_tests)},
                         {"changed_command", paths_as_json(check.changed_command)},
                         {"log_tail", valid_utf8(check.log_tail)}});
}

SetupResult setup_from(const Json& json) {
    return {json["command"].text(),   status_in(json["exit"]),    json["cached"].is_true(),
            json["saved_for"].text(), json["cache_entry"].text(), json["log_tail"].text()};
}

CheckResult check_from(const Json& json) {
    return {json["command"].text(),        status_in(json["exit"]),
            json["verdict"].text(),        status_in(json["exit_without_patch"]),
            json["changed_tests"].texts(), json["changed_command"].texts(),
            json["log_tail"].text()};
}

std::vector<std::string> describe(const CheckResult& check) {
    std::vector<std::string> sentences{verdict_in_words(check)};
    if (!check.changed_tests.empty()) sentences.push_back("the patch changes tests: " + first_few(check.changed_tests));
    if (!check.changed_command.empty())
        sentences.push_back("the patch changes the command that the check runs: " + first_few(check.changed_command));
    return sentences;
}

std::string describe(const SetupResult& setup) {
    const std::string how = setup.cached      ? "from the cache"
                            : !setup.exit     ? "did not run to its end"
                            : setup.exit == 0 ? "ran"
                                              : fmt::format("failed with exit {}", *setup.exit);
    return fmt::format("{}: {}", how, setup.command);
}

}  // namespace cordon::audit
