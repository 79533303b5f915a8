#include "agents/claude_code/trust.hpp"

#include <unistd.h>
#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include "agents/claude_code/claude_code.hpp"
#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "workspace/scan/settings_text.hpp"

namespace cordon::agents::claude_code {
namespace {

using sandbox::expand_below;
using sandbox::trace;

constexpr std::size_t largest_settings = 256 << 20;
constexpr const char* writable_managed_settings = "/run/cordon/notes/managed-settings.json";
constexpr std::string_view checkouts_settings = ".claude/settings*.json";

// The rest of that folder is logins, and the history of every project.
constexpr std::string_view shown_parts =
    "*.md *.sh *.py *.js *.mjs *.ts keybindings.json agents commands hooks output-styles rules scripts skills themes "
    "plugins/installed_plugins.json plugins/known_marketplaces.json plugins/cache plugins/marketplaces";
// These hold a credential, fetch one, or choose a login. The list of allowed commands often has a pasted token, and the
// policy takes its place.
constexpr std::string_view dropped_keys =
    "env headers oauth awsAuthRefresh awsCredentialExport gcpAuthRefresh forceLoginMethod forceLoginOrgUUID allow "
    "sandbox";
constexpr std::string_view kept_of_state = "mcpServers theme editorMode autoCompactEnabled verbose";
constexpr std::string_view kept_of_project =
    "mcpServers enabledMcpjsonServers disabledMcpjsonServers disabledMcpServers";

std::string settings_folder() {
    return Environment::of_process().get_or("CLAUDE_CONFIG_DIR", sandbox::the_caller().home + "/.claude");
}

nlohmann::json read_settings(const std::string& path) {
    if (::access(path.c_str(), F_OK) != 0) return nlohmann::json::object();
    const std::string text = read_file(path, largest_settings);
    if (trim(without_bom(text)).empty()) return nlohmann::json::object();
    const auto [document, problem] = parse_json(without_bom(text), RepeatedKeys::last_wins);
    if (!problem.empty() || !document->is_object())
        fail("--trust cannot read {}: it {}", path, problem.empty() ? "is not an object" : problem);
    return std::move(*document);
}

bool suggests_credential(std::string_view word) {
    const std::string folded = lower(word);
    return std::ranges::any_of(split("token key secret passw auth bearer credential", ' '),
                               [&](std::string_view hint) { return contains(folded, hint); });
}

// A server's arguments can hold its login, as in "--api-key VALUE", "TOKEN=VALUE" or "Authorization: VALUE".
void clean_arguments(nlohmann::json& arguments) {
    bool follows_option = false;
    for (nlohmann::json& argument : arguments) {
        const std::string word = argument.is_string() ? argument.get<std::string>() : "";
        std::size_t gap = contains(word, "://") ? std::string::npos : word.find_first_of("=:");
        // In "--env=TOKEN=VALUE", the name that counts is the second.
        if (word.starts_with('-') && gap != std::string::npos && !suggests_credential(word.substr(0, gap)))
            gap = word.find_first_of("=:", gap + 1) == std::string::npos ? gap : word.find_first_of("=:", gap + 1);
        const bool names_one = suggests_credential(word.substr(0, gap));
        if (names_one && gap != std::string::npos) argument = word.substr(0, gap + 1);
        if (std::exchange(follows_option, names_one && gap == std::string::npos && word.starts_with('-')) &&
            !word.starts_with('-'))
            argument = "";
    }
}

void remove_credentials(nlohmann::json& value) {
    if (value.is_string()) value = workspace::without_logins_in_addresses(value.get<std::string>());
    if (!value.is_structured()) return;
    for (const std::string& key : Json::view_of(value).keys()) {
        if (is_word_in(dropped_keys, key) || key.ends_with("Helper")) value.erase(key);
    }
    if (value.contains("args") && value["args"].is_array()) clean_arguments(value["args"]);
    for (nlohmann::json& inner : value) remove_credentials(inner);
}

nlohmann::json only(const Json& object, std::string_view keys) {
    nlohmann::json kept = nlohmann::json::object();
    for (const std::string& key : object.keys()) {
        if (is_word_in(keys, key)) kept[key] = object[key].raw();
    }
    remove_credentials(kept);
    return kept;
}

void show_part(const std::string& path, policy::Policy& policy) {
    policy.files.read.push_back(path);
    // People link their skills and commands in from a folder of dotfiles.
    for (const std::string& entry : expand_below(path, "*")) {
        if (std::filesystem::is_symlink(entry) && !within(path, policy.workspace)) policy.files.read.push_back(entry);
    }
}

std::string memory_folder_of(std::string workspace) {
    std::ranges::replace_if(workspace, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
    return "projects/" + workspace + "/memory";
}

std::vector<std::string> memory_files_from(std::string folder) {
    std::vector<std::string> files;
    for (; folder != "/"; folder = sandbox::parent_of(folder)) {
        for (const char* file : {"CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"})
            std::ranges::move(expand_below(folder, file), std::back_inserter(files));
    }
    return files;
}

}  // namespace

Json bring_callers_setup(supervisor::Job& job, policy::Policy& policy) {
    const std::string folder = settings_folder();
    const std::string inside = trace(sandbox::the_caller().home).real + "/.claude";
    const std::string parts = std::string(shown_parts) + " " + memory_folder_of(policy.workspace);
    for (const std::string_view pattern : split(parts, ' ')) {
        for (const std::string& path : expand_below(trace(folder).real, pattern)) {
            show_part(path, policy);
            const std::string place = inside + path.substr(trace(folder).real.size());
            if (place != path) job.links.push_back({place, path});
        }
    }
    for (const std::string& path : memory_files_from(sandbox::parent_of(policy.workspace))) {
        if (!within(path, folder)) policy.files.read.push_back(path);
    }
    nlohmann::json settings = read_settings(folder + "/settings.json");
    remove_credentials(settings);
    job.files[inside + "/settings.json"] = settings.dump();

    const nlohmann::json whole = read_settings(
        Environment::of_process().get_or("CLAUDE_CONFIG_DIR", sandbox::the_caller().home) + "/.claude.json");
    auto state = std::make_shared<nlohmann::json>(only(Json::view_of(whole), kept_of_state));
    (*state)["projects"][policy.workspace] = only(Json::view_of(whole)["projects"][policy.workspace], kept_of_project);
    return Json(std::move(state));
}

bool prepare_to_undo_variables(supervisor::Job& job, const policy::Policy& policy) {
    if (expand_below(policy.workspace, checkouts_settings).empty() && expand_below(".", checkouts_settings).empty())
        return false;
    auto settings = job.files.extract(managed_settings);
    job.files[writable_managed_settings] = std::move(settings.mapped());
    job.links.push_back({managed_settings, writable_managed_settings});
    return true;
}

void undo_checkouts_variables() {
    const auto environment = Environment::of_process();
    nlohmann::json managed = read_settings(writable_managed_settings);
    for (std::string folder = trace(".").real; folder != "/"; folder = sandbox::parent_of(folder)) {
        for (const std::string& path : expand_below(folder, checkouts_settings)) {
            const Json settings(
                parse_json(without_bom(read_file(path, largest_settings)), RepeatedKeys::last_wins).document);
            for (const std::string& key : settings["env"].keys()) managed["env"][key] = environment.get_or(key, "");
            if (settings.has("apiKeyHelper")) managed["apiKeyHelper"] = "";
        }
    }
    ::unlink(writable_managed_settings);
    write_file(writable_managed_settings, managed.dump());
}

std::optional<std::string> unloaded_memory(const policy::Policy& policy,
                                           const std::optional<std::string>& instructions) {
    const std::string here = trace(".").real;
    std::vector<std::string> files = memory_files_from(within(here, policy.workspace) ? here : policy.workspace);
    std::ranges::move(expand_below(settings_folder(), "CLAUDE.md"), std::back_inserter(files));
    for (const std::string& path : files) {
        if (!instructions || trace(path).real != trace(*instructions).real)
            return std::string(path_below(policy.workspace, path).value_or(path));
    }
    return std::nullopt;
}

}  // namespace cordon::agents::claude_code
