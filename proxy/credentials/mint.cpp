#include "proxy/credentials/mint.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <ctime>
#include "base/json.hpp"
#include "base/openssl.hpp"
#include "base/secret_text.hpp"
#include "base/text.hpp"
#include "proxy/http/relay.hpp"

namespace cordon::proxy {
namespace {

using std::chrono::seconds;

// No provider gives less by default, so this is safe for a reply that does not say.
constexpr seconds unknown_lifetime{600};

std::string as_form(const Variables& fields) {
    std::vector<std::string> parts;
    for (const auto& [name, value] : fields)
        parts.push_back(name + "=" + boost::urls::encode(value, boost::urls::unreserved_chars));
    return join(parts, "&");
}

Json as_object(const Variables& fields) {
    Json object = Json::object({});
    for (const auto& [name, value] : fields) object = object.with(name, value);
    return object;
}

std::string_view in_element(std::string_view xml, const std::string& name) {
    const std::size_t start = xml.find("<" + name + ">");
    if (start == std::string_view::npos) return "";
    xml.remove_prefix(start + name.size() + 2);
    return trim(xml.substr(0, xml.find('<')));
}

seconds time_until(std::string_view iso_time) {
    std::tm parts{};
    if (::strptime(std::string(iso_time).c_str(), "%Y-%m-%dT%H:%M:%S", &parts) == nullptr) return unknown_lifetime;
    return seconds(::timegm(&parts) - std::time(nullptr));
}

std::string as_jwt_part(std::string_view bytes) {
    const Secret text = url_safe(base64(bytes).reveal());
    return std::string(text.reveal().substr(0, text.reveal().find('=')));
}

// Empty if the key is not one.
std::string signed_assertion(const Minting& minting) {
    const std::int64_t now = std::time(nullptr);
    const std::string text = as_jwt_part(R"({"alg":"RS256","typ":"JWT"})") + "." +
                             as_jwt_part(as_object(minting.fields).with("iat", now).with("exp", now + 3600).dump());
    const std::string_view pem = minting.key.reveal();
    const Owned<BIO, BIO_free> source(must(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size()))));
    const auto no_password = [](char*, int, int, void*) { return -1; };
    const Owned<EVP_PKEY, EVP_PKEY_free> key(PEM_read_bio_PrivateKey(source.get(), nullptr, no_password, nullptr));
    const Owned<EVP_MD_CTX, EVP_MD_CTX_free> signer(must(EVP_MD_CTX_new()));
    std::array<unsigned char, 1024> signature{};
    std::size_t size = signature.size();
    const bool is_signed = key && EVP_DigestSignInit(signer.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1 &&
                           EVP_DigestSign(signer.get(), signature.data(), &size,
                                          reinterpret_cast<const unsigned char*>(text.data()), text.size()) == 1;
    ERR_clear_error();
    return is_signed ? text + "." + as_jwt_part({reinterpret_cast<const char*>(signature.data()), size}) : "";
}

class Mint {
public:
    Mint(Exchange& asker, const Minting& minting) : asker_(asker), context_(asker.context), minting_(minting) {}

    Task<Minted> run() {
        using Kind = Minting::Kind;
        const bool signs = minting_.kind == Kind::google_service_account;
        std::string proof = signs ? signed_assertion(minting_) : "";
        if (!signs) proof = co_await read_identity();
        if (proof.empty())
            throw failure(
                signs ? "sign with the private_key" : "get an identity token from " + minting_.identity.setting,
                "it is empty or not valid");
        context_.live_secrets.manage(minting_.setting, proof);

        step_ = "exchange the identity token for a credential at " + minting_.url.origin.host;
        Variables fields =
            signs ? Variables{{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"}} : minting_.fields;
        // In the order of Kind.
        constexpr std::array proofs{"assertion", "WebIdentityToken", "subject_token", "assertion", "refresh_token"};
        fields[proofs.at(static_cast<std::size_t>(minting_.kind))] = proof;
        if (minting_.kind == Kind::google_user) fields["client_secret"] = minting_.key.reveal();
        const std::string body = minting_.kind == Kind::anthropic ? as_object(fields).dump() : as_form(fields);
        const std::string reply = co_await ask(minting_.url, body, no_headers_);
        if (minting_.kind == Kind::aws) co_return aws_keys_in(reply);

        const Json json = Json::parse_or_null(reply);
        Minted minted{managed(json["access_token"].view()),
                      {},
                      json["expires_in"].is_number() ? seconds(json["expires_in"].number()) : unknown_lifetime};
        if (minting_.impersonation) minted = co_await impersonate(*minting_.impersonation, minted.token);
        co_return minted;
    }

private:
    [[nodiscard]] Refusal failure(const std::string& step, std::string_view why, bool may_pass = false) const {
        return {may_pass ? 502U : 401U,
                {false, context_.tokens.masked(fmt::format("cannot {}, for {}: {}", step, minting_.setting, why))},
                may_pass};
    }

    Secret managed(std::string_view token) {
        if (token.empty() || token.size() > longest_secret || printable(token) != token)
            throw failure(step_, "the reply holds no credential");
        context_.live_secrets.manage(minting_.setting, token);
        return Secret(token);
    }

    Task<std::string> read_identity() {
        const IdentitySource& source = minting_.identity;
        step_ = "get an identity token from " + source.setting;
        std::string text(source.token.reveal());
        const std::string no_body;
        if (source.url) text = co_await ask(*source.url, no_body, source.headers);
        if (!source.file.empty()) {
            const auto content = context_.live_secrets.read(source.file);
            if (!content) throw failure(step_, source.file + " cannot be opened");
            text = content->reveal();
        }
        co_return source.field.empty() ? std::string(trim(without_bom(text)))
                                       : Json::parse_or_null(text)[source.field].text();
    }

    Minted aws_keys_in(std::string_view reply) {
        return {{},
                {managed(in_element(reply, "AccessKeyId")), managed(in_element(reply, "SecretAccessKey")),
                 managed(in_element(reply, "SessionToken"))},
                time_until(in_element(reply, "Expiration"))};
    }

    Task<Minted> impersonate(const policy::Url& url, const Secret& token) {
        step_ = "act as the service account, at " + url.origin.host;
        SecretHeaders login;
        login.push_back({minting_.setting, "Authorization", joined({"Bearer ", token.reveal()})});
        const std::string body =
            Json::object({{"scope", std::vector{minting_.fields.at("scope")}}, {"lifetime", "3600s"}}).dump();
        const std::string reply = co_await ask(url, body, login);
        const Json json = Json::parse_or_null(reply);
        co_return Minted{managed(json["accessToken"].view()), {}, time_until(json["expireTime"].view())};
    }

    // Sends a POST of JSON or a form, or with no body a GET. It is on record like any request, and its reply stays
    // here.
    Task<std::string> ask(const policy::Url& url, const std::string& text, const SecretHeaders& login) {
        KeptReply reply(context_);
        Exchange exchange{
            .context = context_, .client = asker_.client, .sink = reply, .routed = {policy::Route::model}};
        WholeBody body(context_);
        body.bytes = text;
        const auto credential = fixed_credential(login);
        Outbound outbound{.destination = {url.origin, true},
                          .head = {.method = text.empty() ? "GET" : "POST", .target = url.target},
                          .verdict = {true, "cordon asks, to " + step_},
                          .credential = credential.get(),
                          .body = &body,
                          .body_is_screened = true,
                          .signed_url = true,
                          .reply_stays_here = true};
        outbound.head.set("User-Agent", "cordon");
        if (!text.empty())
            outbound.head.set("Content-Type",
                              text.starts_with('{') ? "application/json" : "application/x-www-form-urlencoded");
        if (!text.empty() && minting_.kind == Minting::Kind::anthropic)
            outbound.head.set("anthropic-beta", "oauth-2025-04-20,oidc-federation-2026-04-01");
        ReplyFilter unchanged;
        try {
            co_await relay(exchange, outbound, unchanged);
        } catch (const Refusal& refusal) {
            throw failure(step_, refusal.verdict.reason, refusal.worth_retrying);
        }
        const unsigned status = reply.head.status;
        if (status / 100 == 2) co_return reply.body.bytes;
        const std::string words = context_.tokens.masked(reply.body.bytes);
        const std::string_view message = in_element(words, "Message");
        throw failure(
            step_, fmt::format("it answered {}: {}", status, (message.empty() ? trim(words) : message).substr(0, 400)),
            status >= 500 || status == 429);
    }

    Exchange& asker_;
    Context& context_;
    const Minting& minting_;
    const SecretHeaders no_headers_;
    std::string step_;
};

}  // namespace

Task<Minted> mint(Exchange& asker, const Minting& minting) {
    Mint one(asker, minting);
    co_return co_await one.run();
}

}  // namespace cordon::proxy
