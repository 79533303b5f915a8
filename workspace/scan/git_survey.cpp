#include "workspace/scan/git_survey.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "base/text.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/scan/credentials.hpp"
#include "workspace/scan/git_inside.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

std::vector<FolderEntry> entries_at(const std::string& folder) {
    const Fd opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    return opened ? list_folder(opened.get()) : std::vector<FolderEntry>();
}

// The file in a credential helper such as "store --file=.git/tokens".
std::optional<std::string_view> credential_store(std::string_view helper) {
    constexpr std::string_view option = "--file";
    const auto at = helper.find(option);
    if (at == std::string_view::npos) return std::nullopt;
    const auto start = helper.find_first_not_of("= \"'", at + option.size());
    if (start == std::string_view::npos) return std::nullopt;
    const char opener = helper[start - 1];
    return helper.substr(start, helper.find(opener == '=' ? ' ' : opener, start) - start);
}

}  // namespace

// The path is resolved as text because it need not exist yet: the agent could make it.
std::string GitSurvey::joined_path(std::string_view folder, std::string_view path) const {
    std::string joined = std::filesystem::path(expanded_path(path, folder, home_)).lexically_normal();
    if (joined.ends_with('/')) joined.pop_back();
    return joined;
}

void GitSurvey::mask(const std::string& path, std::optional<std::string> replacement, const char* reason) {
    if (replacement && findings_.masks.contains(path)) return;
    findings_.masks[path] = std::move(replacement);
    findings_.reasons[path] = reason;
}

void GitSurvey::add_git_folder(const std::string& folder, const std::string& top) {
    if (!seen_.insert(folder + '\0' + top).second) return;
    for (const FolderEntry& entry : entries_at(folder)) {
        const std::string path = child_of(folder, entry.name);
        const bool is_folder = entry.type == DT_DIR;
        // This also matches config.worktree, and copies such as config.lock and config.bak.
        if (entry.name.starts_with("config")) {
            add_config(path, top);
        } else if (contains(entry.name, "credentials")) {
            mask(path, std::nullopt, "its name is that of a credential file");
        } else if (entry.name == "FETCH_HEAD") {
            add_log(path);
        } else if (entry.name == "logs" && is_folder) {
            // `git pull URL` writes the URL, as it was typed, into the logs of HEAD and of the branch.
            add_logs_below(path);
        } else if (entry.name == "hooks") {
            add_hooks(path);
        } else if ((entry.name == "modules" || entry.name == "worktrees") && is_folder) {
            add_nested(path, 0);
        }
    }
}

// A submodule's name may have slashes in it, so its git folder may lie at any depth.
void GitSurvey::add_nested(const std::string& folder, int depth) {
    if (depth > 0 && ::access((folder + "/HEAD").c_str(), F_OK) == 0) return add_git_folder(folder, "");
    for (const FolderEntry& entry : entries_at(folder)) {
        if (entry.type == DT_DIR) add_nested(child_of(folder, entry.name), depth + 1);
    }
}

void GitSurvey::add_config(const std::string& path, const std::string& top) {
    findings_.obeyed.push_back(path);
    const auto file = real_path(path);
    if (!file || !seen_.insert(*file + '\0' + top).second) return;
    findings_.obeyed.push_back(*file);
    const auto text = read_following(*file, limits::settings_bytes);
    if (!text) {
        // An unreadable file is hidden, because in fix mode the agent could give itself the right to read it.
        if (::access(file->c_str(), R_OK) != 0) mask(*file, std::nullopt, "it cannot be read");
        return;
    }
    const GitConfig config = GitConfig::parse(*text);
    if (auto shown = checkout_config_inside(config))
        mask(*file, std::move(shown), "git's settings, less any login and the files that they name outside");
    for (const GitSetting& setting : config.settings) follow_setting(setting, path, top);
}

// An include counts whatever its condition, since the agent can read the file anyway.
void GitSurvey::follow_setting(const GitSetting& setting, const std::string& file, const std::string& top) {
    if (!setting.value || setting.value->empty()) return;
    const std::string& value = *setting.value;
    const auto hide = [&](std::string_view path) {
        if (const auto found = real_path(joined_path(top.empty() ? parent_of(file) : top, path))) {
            mask(*found, std::nullopt, "git's settings name it as a credential");
        }
    };
    if ((setting.section == "include" || setting.section == "includeif") && setting.key == "path") {
        add_config(joined_path(parent_of(file), value), top);
    } else if (setting.section == "core" && setting.key == "hookspath" && !top.empty()) {
        add_hooks_path(value, top);
    } else if (setting.section == "filter") {
        findings_.filters.push_back(setting);
    } else if (setting.section == "http" && (setting.key == "cookiefile" || setting.key == "sslkey")) {
        hide(value);
    } else if (setting.section == "credential" && setting.key == "helper") {
        if (const auto store = credential_store(value)) hide(*store);
    }
}

void GitSurvey::leave_out_overruled(const Checkout& checkout, const CallerSettings& settings) {
    const auto is_overruled = [&](const GitSetting& setting) { return settings.is_overruled(setting); };
    if (std::ranges::none_of(checkout.config().settings, is_overruled)) return;
    const auto file = real_path(checkout.common_folder() + "/config");
    if (!file) return;
    GitConfig config = checkout.config();
    if (const auto masked = findings_.masks.find(*file); masked != findings_.masks.end()) {
        if (!masked->second) return;
        config = GitConfig::parse(*masked->second);
    }
    std::erase_if(config.settings, is_overruled);
    findings_.masks[*file] = checkout_config_inside(config).value_or(config.format());
}

void GitSurvey::add_hooks_path(std::string_view setting, const std::string& top) {
    add_hooks(joined_path(top, setting));
}

void GitSurvey::add_hooks(const std::string& folder) {
    findings_.obeyed.push_back(folder);
    for (const FolderEntry& entry : entries_at(folder)) {
        if (entry.type == DT_LNK) findings_.obeyed.push_back(child_of(folder, entry.name));
    }
}

void GitSurvey::add_log(const std::string& path) {
    const auto text = read_following(path, limits::index_bytes);
    if (!text || !contains(*text, "://")) return;
    std::string clean = without_url_credentials(*text);
    const auto file = clean == *text ? std::nullopt : real_path(path);
    if (file) mask(*file, std::move(clean), "a login in an address");
}

void GitSurvey::add_logs_below(const std::string& folder) {
    for (const FolderEntry& entry : entries_at(folder)) {
        if (entry.type == DT_DIR) add_logs_below(child_of(folder, entry.name));
        if (entry.type == DT_REG) add_log(child_of(folder, entry.name));
    }
}

}  // namespace cordon::workspace
