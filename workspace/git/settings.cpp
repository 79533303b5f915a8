#include "workspace/git/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "policy/rules/path_patterns.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

// None of these holds a credential, and only the filter keys name a program. Each matches in any subsection.
constexpr std::array allowed_keys{
    // Who makes a commit.
    "user.name", "user.email", "author.name", "author.email", "committer.name", "committer.email",
    // Which files git shows.
    "core.excludesfile", "core.ignorecase", "core.filemode", "core.symlinks", "status.showuntrackedfiles",
    "clean.requireforce",
    // What git makes of a file's content.
    "core.attributesfile", "core.autocrlf", "core.eol", "core.safecrlf", "core.checkroundtripencoding",
    "core.whitespace", "apply.whitespace", "merge.renormalize", "merge.conflictstyle", "filter.clean", "filter.smudge",
    "filter.process", "lfs.fetchinclude", "lfs.fetchexclude",
    // What everyday commands do and print.
    "init.defaultbranch", "pull.rebase", "pull.ff", "merge.ff", "merge.autostash", "rebase.autostash",
    "rebase.autosquash", "submodule.recurse", "core.quotepath", "diff.algorithm", "diff.renames", "diff.noprefix",
    "diff.mnemonicprefix", "status.renames", "status.short", "status.branch", "status.relativepaths", "log.date",
    "log.decorate", "log.follow", "format.pretty", "diff.context", "branch.sort", "tag.sort", "commit.cleanup",
    "rerere.enabled", "fetch.prune", "i18n.commitencoding", "i18n.logoutputencoding"};

bool is_allowed(const GitSetting& setting) {
    return std::ranges::find(allowed_keys, setting.section + '.' + setting.key) != allowed_keys.end();
}

bool means_yes(std::optional<std::string_view> value) {
    const std::string word = lower(value.value_or("no"));
    return word != "no" && word != "false" && word != "off" && word != "0" && !word.empty();
}

GitSetting setting_named(std::string_view name, std::string_view value) {
    const std::size_t first = name.find('.');
    const std::size_t last = name.rfind('.');
    GitSetting setting{.section = lower(name.substr(0, first)), .key = lower(name.substr(last + 1))};
    if (first != last) setting.subsection = name.substr(first + 1, last - first - 1);
    setting.value = value;
    return setting;
}

// As in git, a pattern that ends in a slash covers all below it.
bool glob_matches(std::string pattern, std::string_view text, policy::LetterCase letter_case) {
    if (pattern.ends_with('/')) pattern += "**";
    if (!pattern.starts_with('/')) pattern.insert(0, "/");
    const auto parsed = policy::PathPattern::parse(pattern, letter_case);
    return parsed && parsed->matches(text.substr(text.starts_with('/') ? 1 : 0), true);
}

}  // namespace

GitEnvironment git_environment(const Environment& environment, const std::string& home) {
    GitEnvironment git{home, environment.get_or("XDG_CONFIG_HOME", home + "/.config") + "/git"};
    if (!means_yes(environment.get("GIT_CONFIG_NOSYSTEM"))) {
        git.config_files.push_back(environment.get_or("GIT_CONFIG_SYSTEM", "/etc/gitconfig"));
    }
    if (!means_yes(environment.get("GIT_ATTR_NOSYSTEM"))) git.system_attributes = "/etc/gitattributes";
    if (const auto named = environment.get("GIT_CONFIG_GLOBAL")) {
        git.config_files.emplace_back(*named);
    } else {
        git.config_files.insert(git.config_files.end(), {git.config_home + "/config", home + "/.gitconfig"});
    }
    const std::string count = environment.get_or("GIT_CONFIG_COUNT", "0");
    for (std::size_t number = 0; std::to_string(number) != count; ++number) {
        const auto name = environment.get(fmt::format("GIT_CONFIG_KEY_{}", number));
        if (!name) break;
        const auto value = environment.get(fmt::format("GIT_CONFIG_VALUE_{}", number));
        // The key is checked before the value is copied, because a setting that is not allowed may hold a token.
        if (is_allowed(setting_named(*name, ""))) git.overrides.push_back(setting_named(*name, value.value_or("")));
    }
    return git;
}

std::string expanded_path(std::string_view path, std::string_view folder, const std::string& home) {
    if (path.starts_with("~/")) return home + std::string(path.substr(1));
    if (path.starts_with("./")) path.remove_prefix(2);
    return path.starts_with('/') ? std::string(path) : child_of(folder, path);
}

bool names_rules_file(const GitSetting& setting) {
    return setting.section == "core" && (setting.key == "excludesfile" || setting.key == "attributesfile");
}

CallerSettings::CallerSettings(const GitEnvironment& environment, const Checkout* checkout)
    : environment_(environment), checkout_(checkout) {
    for (const std::string& path : environment.config_files) add_file(callers_, path, 0);
    std::ranges::copy(environment.overrides, std::back_inserter(callers_.settings));
    if (checkout != nullptr) add_file(checkouts_, checkout->common_folder() + "/config", 0);
}

GitConfig CallerSettings::allowed() const {
    GitConfig config;
    std::ranges::copy_if(callers_.settings, std::back_inserter(config.settings), is_allowed);
    std::ranges::copy_if(from_outside_, std::back_inserter(config.settings), is_allowed);
    return config;
}

std::string CallerSettings::ignore_rules(Reader reader) const {
    return read_rules("core.excludesfile", "ignore", reader);
}

std::string CallerSettings::attributes(Reader reader) const {
    const auto systems = read_following(environment_.system_attributes, limits::settings_bytes);
    return (systems ? *systems + '\n' : "") + read_rules("core.attributesfile", "attributes", reader);
}

bool CallerSettings::ignores_letter_case() const {
    const auto own = checkouts_.get("core.ignorecase");
    return means_yes(own ? own : callers_.get("core.ignorecase"));
}

bool CallerSettings::has_filter() const {
    const auto is_one = [](const GitSetting& setting) {
        return setting.section == "filter" && setting.subsection != "lfs";
    };
    return std::ranges::any_of(callers_.settings, is_one) || std::ranges::any_of(checkouts_.settings, is_one);
}

void CallerSettings::add_file(GitConfig& config, const std::string& path, int depth) {
    constexpr int deepest_include = 10;  // as in git
    constexpr std::size_t most_settings = 100'000;
    const auto text = read_following(path, limits::settings_bytes);
    const bool is_from_outside =
        &config == &checkouts_ && depth > 0 && !relative_to(checkout_->top(), real_path(path).value_or(path));
    for (GitSetting& setting : GitConfig::parse(text.value_or("")).settings) {
        if (config.settings.size() >= most_settings) return;
        config.settings.push_back(setting);
        if (is_from_outside) from_outside_.push_back(setting);
        if (is_from_outside && is_allowed(setting)) overruled_.insert(full_name(setting));
        if (&config == &checkouts_ && !is_from_outside) overruled_.erase(full_name(setting));
        if (setting.key != "path" || !setting.value || depth == deepest_include) continue;
        if (setting.section == "include" ||
            (setting.section == "includeif" && holds(setting.subsection.value_or(""), path))) {
            add_file(config, expanded_path(*setting.value, parent_of(path), environment_.home), depth + 1);
        }
    }
}

bool CallerSettings::holds(std::string_view condition, const std::string& file) const {
    using policy::LetterCase;
    if (checkout_ == nullptr) return false;
    const std::string_view kind = condition.substr(0, condition.find(':') + 1);
    std::string pattern(condition.substr(kind.size()));
    if (kind == "gitdir:" || kind == "gitdir/i:") {
        const bool is_placed = pattern.starts_with('/') || pattern.starts_with("~/") || pattern.starts_with("./");
        pattern = is_placed ? expanded_path(pattern, parent_of(file), environment_.home) : "**/" + pattern;
        // The checkout's path has no symlink in it, but the pattern may.
        if (const auto real = is_placed ? real_path(pattern) : std::nullopt) {
            pattern = *real + (pattern.ends_with('/') ? "/" : "");
        }
        return glob_matches(pattern, checkout_->git_folder(), kind == "gitdir:" ? LetterCase::exact : LetterCase::any);
    }
    if (kind == "onbranch:") {
        const auto head = read_following(checkout_->git_folder() + "/HEAD", limits::settings_bytes);
        return head && glob_matches("ref: refs/heads/" + pattern, trim(*head), LetterCase::exact);
    }
    constexpr std::string_view any_url = "remote.*.url:";
    return kind == "hasconfig:" && pattern.starts_with(any_url) &&
           std::ranges::any_of(checkout_->config().settings, [&](const GitSetting& setting) {
               return setting.section == "remote" && setting.key == "url" &&
                      glob_matches(pattern.substr(any_url.size()), setting.value.value_or(""), LetterCase::exact);
           });
}

std::string CallerSettings::read_rules(std::string_view key, std::string_view usual_name, Reader reader) const {
    auto named = checkouts_.get(key);
    // A checkout is not trusted, so the agent is shown the file that it names only if the name suggests rules.
    constexpr std::array telling_words{"ignore", "exclude", "attributes"};
    const auto tells = [&](const char* word) { return contains(lower(name_of(*named)), word); };
    if (!named || (reader == Reader::agent && std::ranges::none_of(telling_words, tells))) named = callers_.get(key);
    if (!named && environment_.config_home.empty()) return "";
    const std::string path =
        named ? expanded_path(*named, checkout_ != nullptr ? checkout_->top() : environment_.home, environment_.home)
              : child_of(environment_.config_home, usual_name);
    return std::string(without_bom(read_following(path, limits::settings_bytes).value_or("")));
}

}  // namespace cordon::workspace
