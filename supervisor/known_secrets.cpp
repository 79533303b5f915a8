#include "supervisor/known_secrets.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/secret_text.hpp"
#include "base/text.hpp"
#include "policy/secret_variables.hpp"
#include "workspace/git/look_up.hpp"

namespace cordon::supervisor {
namespace {

// As in GOOGLE_APPLICATION_CREDENTIALS. The value ends where the variable does, so it needs no copy.
bool names_a_file(std::string_view value) {
    struct stat status{};
    return value.starts_with('/') &&
           ::stat(value.data(), &status) == 0;  // NOLINT(bugprone-suspicious-stringview-data-usage)
}

}  // namespace

KnownSecrets::KnownSecrets(const Screen& managed, const Environment& environment,
                           const std::vector<policy::PassedVariable>& passed) {
    managed.for_each([&](const std::string& name, std::string_view value) { add(name, value, Holder::proxy); });
    const auto given_to_agent = [&](std::string_view secret) {
        bool is_given = false;
        for (const auto& [name, value] : passed) {
            if (!contains(value ? *value : environment.get(name).value_or(""), secret)) continue;
            is_given = true;
            if (std::ranges::count(held_by_agent_, name) == 0) held_by_agent_.push_back(name);
        }
        return is_given;
    };
    const auto add_variable = [&](std::string_view name, std::string_view value) {
        if (names_a_file(value)) return;
        for (const std::string_view secret : policy::secrets_in_variable(name, value)) {
            if (!managed.find(secret).empty()) continue;
            const Holder holder = given_to_agent(secret) ? Holder::agent : Holder::caller;
            add(name, secret, holder);
            if (contains(secret, "%") && contains(value, "://")) add(name, percent_decoded(secret).reveal(), holder);
        }
    };
    for (const std::string_view entry : environment.entries()) {
        const std::size_t equals = entry.find('=');
        if (equals != std::string_view::npos) add_variable(entry.substr(0, equals), entry.substr(equals + 1));
    }
    for (const auto& [name, value] : passed) {
        if (value) add_variable(name, *value);
    }
}

void KnownSecrets::add(std::string_view name, std::string_view value, Holder holder) {
    const std::size_t offset = entries_.empty() ? 0 : entries_.back().offset + entries_.back().size;
    entries_.push_back({std::string(name), holder, offset, value.size()});
    write_all(file_.get(), value, "a file in memory");
}

Secret KnownSecrets::value_of(const Entry& entry) const {
    std::string bytes = read_part(file_.get(), entry.offset, entry.size, "a file in memory");
    Secret value(bytes);
    ::explicit_bzero(bytes.data(), bytes.size());
    return value;
}

void KnownSecrets::start_referee(const std::string& workspace, const std::string& search_path) {
    has_referee_ = std::ranges::any_of(entries_, [](const Entry& entry) { return entry.holder != Holder::proxy; });
    if (!has_referee_) return;
    referee_.emplace(the_caller(), WorkerRights{.descriptors = {file_.get(), questions_.second.fd()}}, [&] {
        std::map<int, bool> verdicts;
        while (const auto question = questions_.second.receive()) {
            const auto [verdict, is_new] = verdicts.try_emplace(question->number);
            if (const auto checkout = is_new ? workspace::checkout_around(workspace) : nullptr) {
                const Secret value = value_of(entries_.at(question->number));
                verdict->second = workspace::is_in_head(*checkout, value.reveal(), search_path);
            }
            // An asker that has gone needs no answer.
            if (verdict->second) std::ignore = ::write(question->fds.at(0).get(), "y", 1);
        }
        return std::string();
    });
    questions_.second.release();
}

// Only a byte means yes, so a referee that fails leaves the value a secret.
bool KnownSecrets::ask_referee(std::size_t entry) const {
    Pipe answer = make_pipe();
    if (!has_referee_ || !questions_.first.send(Say::is_public, static_cast<int>(entry), {}, {answer.write.get()}))
        return false;
    answer.write.reset();
    return !read_all(answer.read.get(), 1, "a worker's answer").empty();
}

std::unique_ptr<Screen> KnownSecrets::screen(Which which) const {
    auto screen = std::make_unique<Screen>(Screen::Spellings::of_files);
    for (std::size_t index = 0; index < entries_.size(); ++index) {
        const Entry& entry = entries_[index];
        if (entry.holder == Holder::agent && which == Which::kept_from_agent) continue;
        screen->add(entry.name, value_of(entry).reveal(),
                    [this, index] { return entries_[index].holder != Holder::proxy && ask_referee(index); });
    }
    return screen;
}

WorkerRights KnownSecrets::added_to(WorkerRights rights) const {
    for (const int fd : descriptors()) rights.descriptors.push_back(fd);
    return rights;
}

}  // namespace cordon::supervisor
