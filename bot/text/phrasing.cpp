#include "bot/text/phrasing.hpp"

#include <algorithm>
#include <cctype>
#include "base/text.hpp"
#include "bot/lists.hpp"

namespace cordon::bot {
namespace {

// These may stand around an order without changing it.
constexpr std::string_view courtesy =
    "please pls plz kindly thanks thx ty cheers hey hi hello ok okay yes yeah now just so again also cc";
constexpr std::string_view thanking =
    "thanks thank thx ty tysm cheers kudos nice great awesome perfect lgtm helpful appreciated appreciate +1 tada "
    "danke merci gracias grazie obrigado obrigada";
constexpr auto thanking_signs = std::to_array<std::string_view>(
    {"good bot",    "good catch", "good job",     "good find", "good point", "good work", "well done", "got it",
     "makes sense", "never mind", "you're right", "will fix",  "agreed",     "пасибо",    "谢",        "ありがとう",
     "감사",        "👍",         "🙏",           "❤",         "🎉",         "🚀",        "💯"});
constexpr std::string_view words_that_ask =
    "why what how where which who can could would please pls explain tell show check look list describe but";
// After a command's name, these show that it is a noun, as in "fix looks wrong" or "approved by legal".
constexpr std::string_view after_a_noun =
    "is isn was wasn are has had did didn does doesn looks looked seems seemed broke breaks failed fails missed says "
    "said "
    "works worked found gave ran took keeps won should must of by from above earlier yesterday already";

bool is_letter(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '+';
}

std::vector<std::string> words_in(std::string_view text) {
    std::vector<std::string> words;
    for (const auto* at = text.begin(); (at = std::find_if(at, text.end(), is_letter)) != text.end();) {
        const auto* end = std::find_if_not(at, text.end(), is_letter);
        words.push_back(lower({at, end}));
        at = end;
    }
    return words;
}

bool has_one_of(std::string_view text, std::string_view list) {
    return any(words_in(text), [&](const std::string& word) { return is_word_in(list, word); });
}

bool is_only_courtesy(std::string_view text) {
    const auto is_other = [](const std::string& word) {
        return !is_word_in(courtesy, word) && !is_word_in("thank you", word);
    };
    // Other scripts' letters are no words here, yet they say something.
    const auto is_foreign = [](unsigned char byte) { return byte >= 0xC3 && byte <= 0xED && byte != 0xE2; };
    return !any(words_in(text), is_other) && !any(text, is_foreign);
}

// A question mark within a word, as in "a?.b" or an address, asks nothing.
bool asks(std::string_view text) {
    for (auto at = text.find('?'); at != std::string_view::npos; at = text.find('?', at + 1)) {
        const std::string_view next = after_any(text.substr(at), "?.!");
        if (next.empty() || !(continues_name(next.front()) || next.front() == '(' || next.front() == '[')) return true;
        at = text.size() - next.size();
    }
    return contains(text, "？");
}

// Reads a text from its start, one name at a time.
struct Cursor {
    std::string_view rest;

    [[nodiscard]] std::string_view name() const {
        return {rest.begin(), std::find_if_not(rest.begin(), rest.end(), continues_name)};
    }
    [[nodiscard]] bool is_at(std::string_view list) const { return !name().empty() && is_word_in(list, lower(name())); }
    bool take(std::string_view list) {
        if (!is_at(list)) return false;
        rest = after_any(rest.substr(name().size()), " \t,!");
        return true;
    }
    bool take(std::string_view first, std::string_view second) {
        Cursor ahead = *this;
        if (!ahead.take(first) || !ahead.take(second)) return false;
        *this = ahead;
        return true;
    }
};

struct Lead {
    bool entreats = false;  // with "please" or "could you", what follows can only be a verb
    bool asks = false;      // "could you" accounts for one question mark
};

Lead take_courtesy(Cursor& cursor) {
    Lead lead;
    for (;;) {
        if (cursor.take("can could would will", "you u")) {
            lead = {true, true};
        } else if (cursor.take("please pls plz kindly") || cursor.take("go", "ahead")) {
            cursor.take("and");
            lead.entreats = true;
        } else if (!cursor.take(courtesy) && !cursor.take("thank", "you")) {
            return lead;
        }
    }
}

bool opens_a_sentence(std::string_view before) {
    const std::string_view opening = before.substr(before.find_last_of(".!?\n") + 1);
    return is_only_courtesy(opening);
}

// Whether the words after a command that changes something leave no doubt. `rest` starts right after its name.
bool is_unmistakable(const CommandSpec& command, const Lead& lead, std::string_view rest) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    const std::string_view next = after_any(rest, " \t");
    if (lead.asks && has_one_of(line, "or why if should whether")) return false;
    if (asks(lead.asks ? line.substr(line.find('?') + 1) : line) && !next.starts_with(':')) return false;
    if (command.overrules && asks(rest.substr(lead.asks ? rest.find('?') + 1 : 0))) return false;
    if (is_only_courtesy(line) || trim(line) == "--deep" || next.starts_with(':') || next.starts_with(R"(""")"))
        return true;
    if (command.objects.empty() || has_one_of(line, "later tomorrow") || contains(line, "not now") ||
        contains(line, "only if"))
        return false;
    const auto is_other = [&](const std::string& word) {
        return !is_word_in(command.objects, word) && !is_only_courtesy(word);
    };
    if (command.takes_no_text) return !any(words_in(line), is_other);
    const Cursor object{next.starts_with("--deep ") ? next.substr(7) : next};
    Cursor beyond = object;
    // "fix that you pushed" and "fix this morning was wrong" are talk about a fix, and "fix it if ..." is not for now.
    if (beyond.take("that this it") &&
        (beyond.is_at("you i we morning time if when once after unless") || beyond.is_at(after_a_noun)))
        return false;
    return lead.entreats || object.is_at(command.objects) || next.starts_with('#') || next.starts_with('`');
}

}  // namespace

bool continues_name(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-' || letter == '_' || letter == '/';
}

std::string_view after_any(std::string_view text, std::string_view letters) {
    return text.substr(std::min(text.find_first_not_of(letters), text.size()));
}

Phrase read_phrase(std::string_view before, std::string_view after) {
    Cursor cursor{after_any(after, " \t\r\n:,")};
    Lead lead = take_courtesy(cursor);
    // "Could you, @cordon, fix it?" is as polite as the other way round.
    Cursor opening{after_any(before.substr(before.find_last_of(".!?\n") + 1), " \t")};
    const Lead earlier = take_courtesy(opening);
    lead = {lead.entreats || earlier.entreats, lead.asks || earlier.asks};

    const bool has_slash = cursor.rest.starts_with('/');
    cursor.rest.remove_prefix(has_slash ? 1 : 0);
    const CommandSpec* command = command_called(lower(cursor.name()));
    if (command == nullptr) {
        // The name may come last, as in "please review @cordon".
        const CommandSpec* named = command_called(lower(opening.name()));
        const bool is_order = named != nullptr && !named->needs_plain_form && is_only_courtesy(after) &&
                              is_only_courtesy(opening.rest.substr(opening.name().size()));
        return is_order ? Phrase{Reading::order, named} : Phrase{};
    }
    const std::string_view rest = cursor.rest.substr(cursor.name().size());
    const bool is_bare = is_only_courtesy(rest);
    Phrase phrase{Reading::order, command, is_bare ? "" : after_any(rest, ":,")};
    const bool is_direct = opens_a_sentence(before) || trim(opening.rest).empty();
    const bool is_noun = !has_slash && !lead.entreats && Cursor{after_any(rest, " \t")}.is_at(after_a_noun);

    if (command->name == "help" && !has_slash && !is_bare) return {};
    if (is_noun || (!is_direct && is_only_thanks(before))) return {};
    const bool opens_a_clause = is_direct || trim(before).find_last_of(",;:") == trim(before).size() - 1;
    if (!command->needs_plain_form && opens_a_clause) return phrase;
    if (is_direct && (has_slash ? !(command->overrules && asks(rest)) : is_unmistakable(*command, lead, rest)))
        return phrase;
    phrase.reading = asks(rest) ? Reading::question : Reading::unclear;
    return phrase;
}

bool is_only_thanks(std::string_view text) {
    const std::string words = lower(text);
    const bool thanks = has_one_of(words, thanking) ||
                        any(thanking_signs, [&](std::string_view sign) { return contains(words, sign); });
    return thanks && !asks(words) && !has_one_of(words, words_that_ask);
}

}  // namespace cordon::bot
