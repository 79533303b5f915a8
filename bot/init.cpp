#include "bot/init.hpp"

#include <filesystem>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "bot/commands/table.hpp"
#include "bot/state/labels.hpp"
#include "bot/text/replace.hpp"
#include "workspace/project/project.hpp"

namespace cordon::bot {
namespace {

std::string default_branch_of(const std::string& folder) {
    const Variables variables{{"PATH", Environment::of_process().get_or("PATH", "")}};
    for (const char* ref : {"refs/remotes/origin/HEAD", "HEAD"}) {
        const std::string name(trim(
            run_command({{"git", "-c", "safe.directory=*", "symbolic-ref", "--short", ref}, variables, folder}).out));
        if (!name.empty()) return name.starts_with("origin/") ? name.substr(std::string_view("origin/").size()) : name;
    }
    return "main";
}

// GitHub calls a workflow that has no name by its path.
std::vector<std::string> ci_workflows_in(const std::string& folder) {
    std::vector<std::string> names;
    std::error_code none;
    for (const auto& file : std::filesystem::directory_iterator(folder + "/.github/workflows", none)) {
        if (!file.is_regular_file() || !is_word_in(".yml .yaml", file.path().extension().string())) continue;
        const std::string text = "\n" + std::string(without_bom(read_file(file.path(), 1 << 24)));
        const auto at = text.find("\nname:");
        std::string_view name =
            at == std::string::npos ? "" : split(std::string_view(text).substr(at + 6), '\n').front();
        name = trim(name.substr(0, name.find(" #")));
        if (name.size() > 1 && (name.front() == '"' || name.front() == '\'')) name = name.substr(1, name.size() - 2);
        if (!contains(replaced(text, "pull_request_", ""), "pull_request") || name == "cordon-bot") continue;
        names.push_back(name.empty() ? ".github/workflows/" + file.path().filename().string() : std::string(name));
    }
    std::ranges::sort(names);
    return names;
}

// Fills in what the options leave open, and says what it chose.
std::string complete(InitOptions& options) {
    if (options.branch.empty()) options.branch = default_branch_of(options.folder);
    if (options.ci.empty()) options.ci = ci_workflows_in(options.folder);
    std::string text = printable("The default branch is taken to be " + options.branch + ".") + "\n";
    text += options.ci.empty() ? "No workflow runs on pull requests. When you add one, name it under workflow_run.\n"
                               : printable("The bot hears of CI from: " + join(options.ci, ", ") + ".") + "\n";
    if (options.ci.empty()) options.ci = {"CI"};
    if (options.actions.starts_with("OWNER/"))
        text += "In the workflow, replace OWNER with the account that hosts cordon, or give --actions.\n";
    return text;
}

std::string workflow_text(const InitOptions& options) {
    const auto parts = split(options.actions, '@');
    if (parts.size() != 2 || split(parts[0], '/').size() != 2 || parts[1].empty() ||
        options.actions.find_first_of(" \t\n\"'#:$") != std::string::npos) {
        fail("--actions takes OWNER/NAME@REF, such as OWNER/cordon@v0");
    }
    std::string text =
#include "bot/templates/workflow.yml.inc"
        ;
    text = replaced(replaced(text, "OWNER/cordon", parts[0]), "@v0", "@" + std::string(parts[1]));
    // JSON is valid YAML, so writing these lists as JSON quotes any name safely.
    text = replaced(text, R"(["main"])", Json(std::vector{options.branch}).dump());
    return replaced(text, R"(["CI"])", Json(options.ci).dump());
}

std::string write_unless_there(const std::string& folder, std::string_view name, std::string_view text) {
    const std::filesystem::path path = std::filesystem::path(folder) / name;
    if (std::filesystem::exists(std::filesystem::symlink_status(path))) {
        return fmt::format("Kept {}, which exists. Delete it to get a new one.\n", name);
    }
    std::filesystem::create_directories(path.parent_path());
    write_file(path, text);
    return fmt::format("Wrote {}\n", name);
}

std::string advice_on(const std::vector<workspace::Project>& projects) {
    std::string text;
    for (const workspace::Project& project : projects) {
        text += printable(fmt::format("Found a project for {}{}.", project.tool,
                                      project.folder.empty() ? "" : " in " + project.folder)) +
                "\n";
    }
    const bool has_check =
        std::ranges::any_of(projects, [](const workspace::Project& project) { return !project.check.empty(); });
    return text +
           (has_check
                ? "Read its \"setup\" and \"check\". If the runner lacks their tools, add steps for those to the "
                  "workflow's analyze job.\n"
                : "Fill in its \"check\" with the command that runs your tests. Until then, every fix is a draft.\n");
}

std::string label_commands() {
    std::string text;
    const auto add = [&](std::string_view name, std::string_view meaning) {
        text += fmt::format("     gh label create \"{}\" --force --description \"{}\"\n", name, meaning);
    };
    for (const label::Described& own : label::all) {
        if (!own.is_for_stale) add(own.name, own.meaning);
    }
    for (const CommandSpec& command : all_commands()) {
        if (command.internal || command.mode == Mode::none || !command.has_label) continue;
        add(fmt::format("{}{}", label::command_prefix, command.name),
            fmt::format("Asks the bot to run {}", command.name));
    }
    return text;
}

}  // namespace

std::string init(InitOptions options) {
    if (!std::filesystem::exists(std::filesystem::path(options.folder) / ".git")) {
        fail("{} is not the top of a git checkout; run this there", std::filesystem::absolute(options.folder).string());
    }
    auto projects = workspace::find_projects(std::filesystem::canonical(options.folder));
    std::erase_if(projects, [](const workspace::Project& project) { return project.is_left_out; });
    const std::string phases = workspace::setup_and_check(projects);
    const std::string_view settings =
#include "bot/templates/config.json.inc"
        ;
    const bool has_settings = std::filesystem::exists(std::filesystem::path(options.folder) / config_path);
    std::string report = complete(options);
    report += write_unless_there(options.folder, ".github/workflows/cordon-bot.yml", workflow_text(options));
    report += write_unless_there(options.folder, config_path, replaced(settings, "PHASES\n", phases));
    report += has_settings ? "If it has no \"setup\" and \"check\", add these, or every fix is a draft:\n\n" + phases
                           : advice_on(projects);
    const std::string_view steps =
#include "bot/templates/setup.txt.inc"
        ;
    return report + replaced(steps, "LABELS\n", label_commands());
}

}  // namespace cordon::bot
