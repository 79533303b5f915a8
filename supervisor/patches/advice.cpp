#include "supervisor/patches/advice.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "workspace/rules/conflict.hpp"
#include "workspace/rules/path_rules.hpp"

namespace cordon::supervisor {

std::string advice_on_unapplied(const workspace::Collected& patch, const RunReference& words) {
    try {
        workspace::refuse_obstacles({patch.obstacles, patch.holds});
    } catch (const workspace::Held& held) {
        return fmt::format("{}. {}", held.what(), advice_on_held(words));
    } catch (const Error& obstacle) {
        return fmt::format("the patch cannot be applied: {}. To see it: cordon diff {}", obstacle.what(), words.run);
    }
    return fmt::format("the patch is saved and not applied; to apply it: cordon apply {}{}", words.run, words.options);
}

std::string words_on_merge(const workspace::Applied& applied) {
    std::vector<std::string> paths;
    for (const auto& [path, id] : applied.merged) paths.push_back(path);
    return paths.empty() ? "" : ", merged with the checkout's own edits to " + first_few(paths);
}

std::string advice_on_held(const RunReference& words) {
    return fmt::format("To see it: cordon diff {0}; to apply it all the same: cordon apply --force {0}{1}", words.run,
                       words.options);
}

}  // namespace cordon::supervisor
