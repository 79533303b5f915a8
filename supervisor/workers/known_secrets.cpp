#include "supervisor/workers/known_secrets.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/secret_text.hpp"
#include "base/text.hpp"
#include "policy/rules/secret_variables.hpp"
#include "workspace/git/look_up.hpp"

namespace cordon::supervisor {
namespace {

enum class Holder : std::uint8_t { proxy, caller, agent };

struct KnownSecret {
    std::string name;
    Holder holder = Holder::proxy;
    Secret value;
};

// Asks whether HEAD holds a secret. One byte in the pipe means yes, so if the worker fails, the value stays a secret.
struct HeadQuestion {
    std::size_t secret = 0;
    Fd answer;
};

// A variable such as GOOGLE_APPLICATION_CREDENTIALS holds the path of a secret, and the path itself is not one.
bool names_a_file(std::string_view value) {
    struct stat status{};
    return value.starts_with('/') && ::stat(std::string(value).c_str(), &status) == 0;
}

bool ask_about_head(int socket, std::size_t secret) {
    Pipe answer = make_pipe();
    if (socket < 0 || !send_message(socket, HeadQuestion{secret, std::move(answer.write)})) return false;
    return !read_all(answer.read.get(), 1, "a worker's answer").empty();
}

Done answer_head_questions(int socket, int file, const std::string& workspace, const std::string& search_path) {
    const auto secrets = wire::from_file<std::vector<KnownSecret>>(file);
    std::map<std::size_t, bool> answers;
    while (const auto question = receive_message<HeadQuestion>(socket)) {
        const auto [answer, is_new] = answers.try_emplace(question->secret);
        if (const auto checkout = is_new ? workspace::checkout_around(workspace) : nullptr)
            answer->second = workspace::is_in_head(*checkout, secrets.at(question->secret).value.reveal(), search_path);
        // If the process that asked has gone, it needs no answer.
        if (answer->second) std::ignore = ::write(question->answer.get(), "y", 1);
    }
    return {};
}

}  // namespace

KnownSecrets collect_secrets(const std::vector<proxy::ManagedToken>& managed, const Environment& environment,
                             const std::vector<policy::PassedVariable>& passed) {
    KnownSecrets known;
    std::vector<KnownSecret> secrets;
    for (const auto& [source, value] : managed) secrets.push_back({source, Holder::proxy, Secret(value.reveal())});
    const auto holds_managed_token = [&](std::string_view text) {
        return std::ranges::any_of(managed, [&](const proxy::ManagedToken& token) {
            return token.value.reveal().size() >= Screen::shortest && contains(text, token.value.reveal());
        });
    };
    const auto holder_of = [&](std::string_view secret) {
        Holder holder = Holder::caller;
        for (const auto& [name, value] : passed) {
            if (!contains(value ? std::string_view(*value) : environment.get(name).value_or(""), secret)) continue;
            holder = Holder::agent;
            if (std::ranges::count(known.held_by_agent, name) == 0) known.held_by_agent.push_back(name);
        }
        return holder;
    };
    const auto add_variable = [&](std::string_view name, std::string_view value) {
        for (const std::string_view secret : policy::secrets_in_variable(name, value)) {
            if (holds_managed_token(secret) || names_a_file(value)) continue;
            const Holder holder = holder_of(secret);
            secrets.push_back({std::string(name), holder, Secret(secret)});
            if (contains(secret, "%") && contains(value, "://"))
                secrets.push_back({std::string(name), holder, percent_decoded(secret)});
        }
    };
    for (const std::string_view entry : environment.entries()) {
        const std::size_t equals = entry.find('=');
        if (equals != std::string_view::npos) add_variable(entry.substr(0, equals), entry.substr(equals + 1));
    }
    for (const auto& [name, value] : passed) {
        if (value) add_variable(name, *value);
    }
    known.has_unmanaged_secrets = secrets.size() > managed.size();
    known.file = wire::to_file(secrets);
    return known;
}

std::unique_ptr<Screen> KnownSecrets::screen(Which which) const {
    auto screen = std::make_unique<Screen>(Screen::Spellings::of_files);
    const auto secrets = wire::from_file<std::vector<KnownSecret>>(file.get());
    for (std::size_t index = 0; index < secrets.size(); ++index) {
        const auto& [name, holder, value] = secrets[index];
        if (holder == Holder::agent && which == Which::kept_from_agent) continue;
        const int socket = holder == Holder::proxy ? -1 : head_look_up.get();
        screen->add(name, value.reveal(), [socket, index] { return ask_about_head(socket, index); });
    }
    return screen;
}

WorkerRights KnownSecrets::added_to(WorkerRights rights) const {
    rights.descriptors.insert(rights.descriptors.end(), {file.get(), head_look_up.get()});
    return rights;
}

std::vector<std::string> KnownSecrets::masked(std::vector<std::string> texts) const {
    return in_worker(added_to({}), [&] {
        const auto secrets = screen();
        for (std::string& text : texts) text = secrets->masked(text);
        return texts;
    });
}

KnownSecrets KnownSecrets::copy() const {
    return {duplicate(file.get()), held_by_agent, has_unmanaged_secrets,
            head_look_up ? duplicate(head_look_up.get()) : Fd()};
}

HeadLookUp::HeadLookUp(KnownSecrets& secrets, const std::string& workspace, const std::string& search_path) {
    if (!secrets.has_unmanaged_secrets) return;
    std::pair<Fd, Fd> ends = make_packet_sockets();
    const int socket = ends.second.get();
    const int file = secrets.file.get();
    worker_.emplace(WorkerRights{.descriptors = {file, socket}},
                    [&] { return answer_head_questions(socket, file, workspace, search_path); });
    secrets.head_look_up = std::move(ends.first);
}

}  // namespace cordon::supervisor
