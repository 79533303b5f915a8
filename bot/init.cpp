#include "bot/init.hpp"

#include <filesystem>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "bot/commands/table.hpp"
#include "bot/state/labels.hpp"
#include "bot/text/replace.hpp"

namespace cordon::bot {
namespace {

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
    return replaced(text, R"(["CI"])", Json(std::vector{options.ci}).dump());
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

std::string label_commands() {
    std::string text;
    const auto add = [&](std::string_view name, std::string_view meaning) {
        text += fmt::format("     gh label create \"{}\" --force --description \"{}\"\n", name, meaning);
    };
    for (const label::Described& own : label::all) add(own.name, own.meaning);
    for (const CommandSpec& command : all_commands()) {
        if (command.internal || command.mode == Mode::none || !command.has_label) continue;
        add(fmt::format("{}{}", label::command_prefix, command.name),
            fmt::format("Asks the bot to run {}", command.name));
    }
    return text;
}

}  // namespace

std::string init(const InitOptions& options) {
    if (!std::filesystem::exists(std::filesystem::path(options.folder) / ".git")) {
        fail("{} is not the top of a git checkout; run this there", std::filesystem::absolute(options.folder).string());
    }
    std::string report = write_unless_there(options.folder, ".github/workflows/cordon-bot.yml", workflow_text(options));
    report += write_unless_there(options.folder, config_path,
#include "bot/templates/config.json.inc"
    );
    const std::string_view steps =
#include "bot/templates/setup.txt.inc"
        ;
    return report + replaced(steps, "LABELS\n", label_commands());
}

}  // namespace cordon::bot
