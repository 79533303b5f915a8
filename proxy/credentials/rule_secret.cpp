#include "proxy/credentials/rule_secret.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include "base/error.hpp"
#include "base/secret_text.hpp"
#include "base/text.hpp"
#include "proxy/http/exchange.hpp"

namespace cordon::proxy {
namespace {

// Any parameter of the agent's that a server could take for this one is dropped.
void set_parameter(std::string& target, const std::string& name, std::string_view value) {
    const std::size_t start = std::min(target.find('?'), target.size());
    std::string result = target.substr(0, start) + "?";
    for (const std::string_view parameter :
         split(std::string_view(target).substr(std::min(start + 1, target.size())), '&')) {
        const auto read = policy::read_query("?" + std::string(parameter));
        const auto is_it = [&](const auto& pair) { return lower(pair.first) == lower(name); };
        if (!parameter.empty() && !(read && std::ranges::any_of(*read, is_it))) (result += parameter) += '&';
    }
    target = result + name + "=" + boost::urls::encode(value, boost::urls::unreserved_chars);
}

class RuleSecret final : public Credential {
public:
    RuleSecret(const policy::SecretSource& source, std::string_view token) : source_(source), token_(token) {}

    [[nodiscard]] std::string source() const override { return source_.env + source_.file; }

    // A file that is missing, empty or otherwise unusable is probably being replaced, so the last token stays.
    Task<> renew_if_due(Exchange& asker) override {
        LiveSecrets& live = asker.context.live_secrets;
        const auto text = source_.file.empty() ? std::nullopt : live.read(source_.file);
        try {
            if (text) take(checked_token(source_.file, text->reveal()), live);
        } catch (const Error&) {
            co_return;
        }
    }

    void sign(Head& head, std::optional<std::string_view> /*body*/) const override {
        const std::string_view token = token_.reveal();
        if (!source_.query.empty()) return set_parameter(head.target, source_.query, token);
        if (!source_.user.empty()) {
            const Secret login = base64(joined({source_.user, ":", token}).reveal());
            return head.set(source_.header, joined({"Basic ", login.reveal()}).reveal());
        }
        const std::string_view format = source_.format;
        const std::size_t gap = format.find("{}");
        head.set(source_.header, joined({format.substr(0, gap), token, format.substr(gap + 2)}).reveal());
    }

private:
    void take(std::string_view token, LiveSecrets& live) {
        if (token == token_.reveal()) return;
        for (const Screen::Hit& hit : live.tokens().find_all(token)) {
            if (*hit.name != source_.file) fail("it holds another route's token");
        }
        live.manage(source_.file, token);
        token_ = Secret(token);
    }

    const policy::SecretSource& source_;
    Secret token_;
};

}  // namespace

std::unique_ptr<Credential> rule_credential(const policy::SecretSource& source, std::string_view token) {
    return std::make_unique<RuleSecret>(source, token);
}

}  // namespace cordon::proxy
