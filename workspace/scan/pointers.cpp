#include "workspace/scan/pointers.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/text.hpp"
#include "workspace/diff/manifests.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

using Syntax = Pointers::Syntax;

constexpr std::size_t largest_pointing_file = 1 << 20;
constexpr std::size_t most_pointers = 10'000;

// The protected files that can point to others, as patterns separated by spaces.
constexpr std::array<std::pair<Syntax, std::string_view>, 4> pointing_files{{
    {Syntax::workflow, "/.git*/workflows/*.y*ml /.forgejo/workflows/*.y*ml /.github/**/action.y*ml"},
    {Syntax::pipeline, "*.gitlab-ci.yml /.gitlab/**/*.y*ml azure-pipelines*.y*ml /.azure-pipelines/**/*.y*ml"},
    {Syntax::instructions,
     "CLAUDE.md CLAUDE.local.md AGENTS.md GEMINI.md /QWEN.md **/.claude/rules/**/*.md **/.cursor/rules/**/*.mdc"},
    {Syntax::settings,
     "**/.claude/settings*.json .mcp.json **/.cursor/*.json **/.gemini/settings.json **/.codex/*.toml opencode.json* "
     ".aider.conf.yml .npmrc .yarnrc .yarnrc.yml pnpm-workspace.yaml bunfig.toml **/.cargo/config* mise.toml "
     ".mise.toml "
     ".envrc .pre-commit-config.y*ml lefthook.y*ml .lefthook.y*ml **/.husky/* **/.githooks/* "
     "*.bazelrc .Rprofile .devcontainer.json **/.devcontainer/**/devcontainer.json"},
}};
constexpr std::array script_endings{".sh", ".bash", ".zsh", ".js", ".cjs", ".mjs",
                                    ".ts", ".py",   ".rb",  ".pl", ".ps1", ".nix"};

// Besides scripts, a settings file whose name holds the first string can include files that end in the second.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> included_endings{{{".aider.conf", ".md"},
                                                                                         {"opencode", ".md"},
                                                                                         {"lefthook", ".yml"},
                                                                                         {"lefthook", ".yaml"},
                                                                                         {"bazelrc", ".rc"},
                                                                                         {".Rprofile", ".R"}}};
// These programs only read the source files that they are given, and do not run them.
constexpr std::array checkers{"biome",  "black",   "eslint",  "flake8", "isort",      "mypy",  "oxlint",    "prettier",
                              "pylint", "pyright", "rubocop", "ruff",   "shellcheck", "shfmt", "stylelint", "tsc"};

std::vector<std::string_view> words_of(std::string_view text, std::string_view separators) {
    std::vector<std::string_view> words;
    for (auto start = text.find_first_not_of(separators); start != std::string_view::npos;) {
        const std::size_t end = text.find_first_of(separators, start);
        words.push_back(text.substr(start, end - start));
        start = text.find_first_not_of(separators, end);
    }
    return words;
}

// Splits a line of YAML into its keys and scalars. No parser is needed, because an extra word can only protect more.
std::vector<std::string_view> yaml_words(std::string_view line) {
    if (trim(line).starts_with('#')) return {};
    auto words = words_of(line.substr(0, line.find(" #")), " \t\r:,[]{}\"'");
    std::erase(words, "-");
    return words;
}

// Finds the words that could name a file to run, skipping a checker's inputs and rules such as "Bash(make:*)".
std::set<std::string_view> words_that_may_run(std::string_view text) {
    std::set<std::string_view> words;
    for (const std::string_view command : words_of(text, "\"\n;&|")) {
        if (command.ends_with(')') && std::isupper(static_cast<unsigned char>(command.front())) != 0 &&
            command.find('(') < command.find(' '))
            continue;
        bool after_checker = false;
        std::string_view previous;
        for (const std::string_view word : words_of(command, " \t\r'`=:,()[]{}$%\\<>")) {
            if (!after_checker || previous == "-c" || previous == "--config") words.insert(word);
            after_checker |= std::ranges::count(checkers, name_of(word)) > 0;
            previous = word;
        }
    }
    return words;
}

}  // namespace

Pointers::Pointers(std::string top) : top_(std::move(top)) {
    for (const auto& [syntax, patterns] : pointing_files) {
        for (const std::string_view pattern : split(patterns, ' '))
            sources_.emplace_back(policy::PathPattern::parse(pattern).value(), syntax);
    }
}

void Pointers::see(const std::string& path, bool is_ignored) {
    // This quick test spares most files the pattern matching. Every name in pointing_files must pass it.
    if (!path.starts_with('.') && !contains(path, "/.") && !path.ends_with(".md") && !path.ends_with("ml") &&
        !contains(path, "opencode") && !path.ends_with("rc"))
        return;
    for (const auto& [pattern, syntax] : sources_) {
        // An ignored file never reaches CI, but the user's own tools still obey it.
        if (is_ignored && syntax != Syntax::settings && syntax != Syntax::instructions) continue;
        if (pattern.matches(path, false)) return follow(path, syntax);
    }
}

void Pointers::follow(const std::string& path, Syntax syntax) {
    const auto real = real_path(child_of(top_, path));
    std::error_code ignored;
    if (!real || !relative_to(top_, *real) || std::filesystem::file_size(*real, ignored) > largest_pointing_file)
        return;
    if (!followed_.insert(path).second) return;
    const std::string whole = read_following(*real, largest_pointing_file).value_or("");
    const std::string_view text = without_bom(whole);
    if (syntax == Syntax::pipeline) return read_pipeline(path, text);
    if (syntax == Syntax::instructions) return read_instructions(path, text);
    if (syntax == Syntax::settings) return read_settings(path, text);
    for (const std::string_view line : split(text, '\n')) read_action_line(path, line, syntax);
}

void Pointers::add(std::string_view from_folder, std::string_view named, std::optional<Syntax> syntax) {
    std::string path =
        std::filesystem::path(named.starts_with('/') ? std::string(named.substr(1)) : child_of(from_folder, named))
            .lexically_normal();
    if (path.ends_with('/')) path.pop_back();
    if (path.empty() || path == "." || path.starts_with("..") || path.starts_with('/') ||
        targets_.size() + patterns_.size() >= most_pointers)
        return;
    if (!contains(path, "*")) {
        targets_.insert(path);
        if (syntax) follow(path, *syntax);
        return;
    }
    // GitLab's "**.yml" reaches any depth.
    if (const auto stars = path.find("**."); stars != std::string::npos) path.replace(stars, 2, "**/*");
    if (std::ranges::count(patterns_, "/" + path) > 0) return;
    patterns_.push_back("/" + path);
    const auto pattern = policy::PathPattern::parse("/" + path);
    std::error_code ignored;
    const std::string folder = child_of(top_, parent_of(path.substr(0, path.find('*'))));
    for (const auto& entry : std::filesystem::recursive_directory_iterator(
             folder, std::filesystem::directory_options::skip_permission_denied, ignored)) {
        const std::string found(relative_to(top_, entry.path().native()).value_or(""));
        if (syntax && pattern && pattern->matches(found, false)) follow(found, *syntax);
    }
}

void Pointers::read_action_line(const std::string& path, std::string_view line, Syntax syntax) {
    const auto words = yaml_words(line);
    for (std::size_t at = 0; at + 1 < words.size(); ++at) {
        const std::string_view key = words[at];
        const std::string_view value = words[at + 1];
        if (key == "uses" && (value == "." || value.starts_with("./"))) {
            // For "uses: ./", `add` skips the whole project, so only action.yml and the code it names are protected.
            add("", value, Syntax::workflow);
            for (const char* name : {"action.yml", "action.yaml"}) add(value, name, Syntax::action);
        }
        const bool names_code =
            key == "main" || key == "pre" || key == "post" || (key == "image" && contains(value, "Dockerfile"));
        if (at == 0 && names_code && (syntax == Syntax::action || name_of(path).starts_with("action.")))
            add(parent_of(path), value, std::nullopt);
    }
}

// GitLab's "include" and "local" paths are relative to the top, and Azure's "template" paths to the file's own folder.
void Pointers::read_pipeline(const std::string& path, std::string_view text) {
    std::size_t include_indent = std::string_view::npos;
    for (const std::string_view line : split(text, '\n')) {
        const auto words = yaml_words(line);
        if (words.empty()) continue;
        const std::size_t indent = line.find_first_not_of(" -");
        if (indent <= include_indent) include_indent = words.front() == "include" ? indent : std::string_view::npos;
        const bool is_template = words.front() == "template";
        if ((include_indent == std::string_view::npos && !is_template) || contains(line, "://")) continue;
        for (std::string_view word : words) {
            if (word.ends_with("@self")) word = word.substr(0, word.rfind('@'));
            if (word.ends_with(".yml") || word.ends_with(".yaml"))
                add(is_template ? parent_of(path) : "", word, Syntax::pipeline);
        }
    }
}

// Follows imports such as "@docs/style.md". An imported manifest stays editable, since it is not read as instructions.
void Pointers::read_instructions(const std::string& path, std::string_view text) {
    bool in_code = false;
    for (const std::string_view line : split(text, '\n')) {
        if (trim(line).starts_with("```")) in_code = !in_code;
        for (std::string_view word : in_code ? std::vector<std::string_view>() : words_of(line, " \t\r(")) {
            word.remove_prefix(std::min(word.find_first_not_of("*_"), word.size()));
            if (!word.starts_with('@') || word.starts_with("@/") || word.starts_with("@~")) continue;
            word = word.substr(1, std::min(word.find('#') - 1, word.find_last_not_of(".,;:!?)*_")));
            std::error_code ignored;
            const bool is_folder =
                std::filesystem::is_directory(child_of(top_, child_of(parent_of(path), word)), ignored);
            if (!is_folder && !is_manifest(word) && !contains(word, "*"))
                add(parent_of(path), word, Syntax::instructions);
        }
    }
}

// Each tool names its scripts in its own way, so every word that names an existing script counts.
void Pointers::read_settings(const std::string& path, std::string_view text) {
    namespace fs = std::filesystem;
    std::string_view project = parent_of(path);
    if (name_of(project).starts_with('.')) project = parent_of(project);
    const auto words = words_that_may_run(text);
    const auto says = [&](std::string_view word) { return name_of(path) == ".envrc" && words.contains(word); };
    if (says("flake")) add(project, "flake.nix", std::nullopt);
    if (says("nix")) add(project, "shell.nix", std::nullopt);
    for (std::string_view word : words) {
        // Strip a leading variable, as in "$CLAUDE_PROJECT_DIR/hooks/check.sh".
        const std::size_t slash = word.find('/');
        if (slash != std::string_view::npos && word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == slash)
            word.remove_prefix(slash + 1);
        const auto is_included = [&](const auto& kind) {
            return contains(name_of(path), kind.first) && word.ends_with(kind.second);
        };
        const bool is_script = std::ranges::count(script_endings, ending_of(word)) > 0 ||
                               std::ranges::any_of(included_endings, is_included);
        if ((!is_script && slash == std::string_view::npos) || is_manifest(word) || contains(word, "node_modules"))
            continue;
        std::error_code ignored;
        const fs::file_status status = fs::status(child_of(top_, child_of(project, word)), ignored);
        const bool runs = is_script || (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
        if (fs::is_regular_file(status) && runs) add(project, word, std::nullopt);
    }
}

}  // namespace cordon::workspace
