#include "policy/rules/shell.hpp"

#include <algorithm>
#include <utility>
#include "base/text.hpp"

namespace cordon::policy {
namespace {

constexpr std::size_t longest_script = 1 << 20;
constexpr std::string_view name_letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
constexpr std::string_view word_ends = " \t\n;&|<>()";
constexpr std::string_view shell_keywords =
    "if then else elif fi case esac for select while until do done in function coproc ! [[ ]] { }";

struct Unreadable {
    const char* what;
};

class ShellReader {
public:
    explicit ShellReader(std::string_view text) : rest_(text) {}

    void read() {
        while (true) {
            while (take(" ") || take("\t")) {
            }
            if (rest_.empty()) break;
            if (rest_.starts_with('#')) {
                rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
            } else if (take("\n")) {
                end_command();
                skip_documents();
            } else if (!take("\\\n") && !read_redirection() && !read_separator()) {
                add_word(read_word());
            }
        }
        end_command();
        if (!documents_.empty()) throw Unreadable{"a here-document with no end"};
    }

    ShellScript script;

private:
    bool take(std::string_view start) {
        if (!rest_.starts_with(start)) return false;
        rest_.remove_prefix(start.size());
        return true;
    }

    void end_command() {
        if (!words_.empty()) script.commands.push_back(std::exchange(words_, {}));
    }

    void add_word(std::string word) {
        const auto starts_command = [](const std::string& earlier) {
            return earlier == "time" || earlier == "-p" || earlier == "--";
        };
        if (is_word_in(shell_keywords, word) && std::ranges::all_of(words_, starts_command))
            throw Unreadable{"a loop, a condition or a group"};
        // The shell evaluates an array's index, in which blanks do not end a word.
        const std::size_t index = word.find(std::string{expands, '['});
        const auto is_prefix = [&](const std::string& earlier) {
            return is_assignment(earlier) || starts_command(earlier);
        };
        if (index != std::string::npos && std::ranges::all_of(words_, is_prefix)) throw Unreadable{"an array"};
        words_.push_back(std::move(word));
    }

    bool read_separator() {
        if (rest_.starts_with('(') || rest_.starts_with(')')) throw Unreadable{"parentheses"};
        if (!take(";") && !take("&") && !take("|")) return false;
        end_command();
        return true;
    }

    bool read_redirection() {
        const std::string_view before = rest_;
        rest_.remove_prefix(std::min(rest_.find_first_not_of("0123456789"), rest_.size()));
        const bool has_number = rest_.size() < before.size();
        for (const std::string_view sign : {"<<<", "<<", "&>>", "&>", ">>", ">&", ">|", "<&", "<>", ">", "<"}) {
            if ((has_number && sign.front() == '&') || !take(sign)) continue;
            if (before.size() - rest_.size() > 6 || (sign == "<<" && rest_.starts_with('-')))
                throw Unreadable{"an unusual redirection"};
            while (take(" ") || take("\t")) {
            }
            const bool is_quoted = rest_.starts_with('\'') || rest_.starts_with('"');
            if (rest_.empty() || rest_.starts_with('#') || contains(word_ends, rest_.substr(0, 1)))
                throw Unreadable{"a substitution, or a redirection with no file"};
            redirect(sign, read_word(), is_quoted);
            return true;
        }
        rest_ = before;
        return false;
    }

    void redirect(std::string_view sign, const std::string& target, bool is_quoted) {
        const bool is_certain = target.find(expands) == std::string::npos;
        const bool is_descriptor = target.size() == 1 && contains("012-", target);
        if (sign == "<<" && (!is_quoted || !is_certain || target.find_first_not_of(name_letters) != std::string::npos))
            throw Unreadable{"a here-document whose end is not a quoted word"};
        // Bash expands the word after these twice.
        if (sign.ends_with('&') && !is_descriptor) throw Unreadable{"an unusual redirection"};
        if (sign == "<<") return documents_.push_back(target);
        if (sign == "<<<" || sign.ends_with('&') || target == "/dev/null") return;
        // Reading /dev/tcp/HOST/PORT opens a connection.
        if (sign != "<" || !is_certain || target.starts_with("/dev/")) script.writes = true;
    }

    void skip_documents() {
        for (const std::string& end : std::exchange(documents_, {})) {
            for (bool ended = false; !ended;) {
                if (rest_.empty()) throw Unreadable{"a here-document with no end"};
                const std::string_view line = rest_.substr(0, rest_.find('\n'));
                ended = line == end;
                rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
            }
        }
    }

    char next_letter() {
        if (rest_.empty()) throw Unreadable{"an open quote"};
        const char letter = rest_.front();
        rest_.remove_prefix(1);
        return letter;
    }

    // Reads what follows a "$".
    void read_dollar(std::string& word, bool is_quoted) {
        if (rest_.empty() || contains(is_quoted ? " \t\n\"/|)" : " \t\n", rest_.substr(0, 1)))
            return word.push_back('$');
        const bool has_braces = take("{");
        const std::size_t length =
            rest_.starts_with('?') ? 1 : std::min(rest_.find_first_not_of(name_letters), rest_.size());
        word += expands + ("$" + std::string(rest_.substr(0, length)));
        rest_.remove_prefix(length);
        if (length == 0 || (has_braces && !take("}"))) throw Unreadable{"a substitution"};
        script.has_variables = true;
    }

    void read_double_quotes(std::string& word) {
        for (char letter = next_letter(); letter != '"'; letter = next_letter()) {
            if (letter == '`') throw Unreadable{"a substitution"};
            if (letter == '$') {
                read_dollar(word, true);
            } else if (letter != '\\' || rest_.empty() || !contains("$`\"\\\n", rest_.substr(0, 1))) {
                word += letter;
            } else if (!take("\n")) {
                word += next_letter();
            }
        }
    }

    std::string read_word() {
        std::string word;
        bool has_brace = false;
        while (!rest_.empty() && !contains(word_ends, rest_.substr(0, 1))) {
            const char letter = next_letter();
            has_brace |= letter == '{';
            if (letter == '`') throw Unreadable{"a substitution"};
            if (has_brace && (letter == ',' || (letter == '.' && word.ends_with('.'))))
                throw Unreadable{"braces that expand"};
            if (letter == '\'') {
                for (char quoted = next_letter(); quoted != '\''; quoted = next_letter()) word += quoted;
            } else if (letter == '"') {
                read_double_quotes(word);
            } else if (letter == '$') {
                read_dollar(word, false);
            } else if (letter == '\\') {
                // Joined lines could make an operator or a name of two parts.
                if (rest_.starts_with('\n')) throw Unreadable{"a word that goes on in the next line"};
                word += next_letter();
            } else {
                const bool is_home = letter == '~' && (word.empty() || word.ends_with('=') || word.ends_with(':'));
                if (is_home || letter == '*' || letter == '?' || letter == '[') word += expands;
                word += letter;
            }
        }
        if (has_brace && (rest_.starts_with('<') || rest_.starts_with('>'))) throw Unreadable{"an unusual redirection"};
        return word;
    }

    std::string_view rest_;
    std::vector<std::string> words_;
    std::vector<std::string> documents_;  // the ends of the here-documents that start at the next line
};

}  // namespace

bool is_assignment(std::string_view word) {
    const std::string_view rest = word.substr(std::min(word.find_first_not_of(name_letters), word.size()));
    return rest.size() < word.size() && (word.front() > '9') && (rest.starts_with('=') || rest.starts_with("+="));
}

ShellScript read_shell(std::string_view text) {
    const auto is_odd = [](unsigned char letter) {
        return (letter < ' ' && letter != '\n' && letter != '\t') || letter == 0x7f;
    };
    if (text.size() > longest_script) return {.unreadable = "more than a megabyte"};
    if (std::ranges::any_of(text, is_odd)) return {.unreadable = "a control character"};
    ShellReader reader(text);
    try {
        reader.read();
    } catch (const Unreadable& unreadable) {
        return {.unreadable = unreadable.what};
    }
    return std::move(reader.script);
}

}  // namespace cordon::policy
