#include "proxy/credentials/minting_settings.hpp"

#include <fcntl.h>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <filesystem>
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/secret_text.hpp"
#include "base/text.hpp"
#include "policy/rules/secret_variables.hpp"
#include "proxy/credentials/token_variables.hpp"

namespace cordon::proxy {
namespace {

constexpr const char* googles_variable = "GOOGLE_APPLICATION_CREDENTIALS";
constexpr const char* googles_scope = "https://www.googleapis.com/auth/cloud-platform";

policy::Url address_in(std::string_view text, std::string_view setting) {
    const auto url = policy::parse_url(trim(text));
    if (!url) fail("{} must give an https URL", setting);
    require_tls(*url, "a credential", setting);
    return *url;
}

class MintingReader {
public:
    explicit MintingReader(const MintingSources& sources) : sources_(sources), environment_(sources.environment) {}

    Minting for_anthropic(const policy::Url& api) {
        Minting minting{
            Minting::Kind::anthropic, "ANTHROPIC_FEDERATION_RULE_ID", {api.origin, api.target + "/v1/oauth/token"}};
        minting.fields["grant_type"] = "urn:ietf:params:oauth:grant-type:jwt-bearer";
        for (const std::string name : {"FEDERATION_RULE_ID", "ORGANIZATION_ID", "SERVICE_ACCOUNT_ID", "WORKSPACE_ID"}) {
            if (const auto value = environment_.get("ANTHROPIC_" + name)) minting.fields[lower(name)] = trim(*value);
        }
        if (!minting.fields.contains("organization_id"))
            fail("ANTHROPIC_FEDERATION_RULE_ID needs ANTHROPIC_ORGANIZATION_ID; set it");
        constexpr const char* file = "ANTHROPIC_IDENTITY_TOKEN_FILE";
        constexpr const char* literal = "ANTHROPIC_IDENTITY_TOKEN";
        if (const auto token = environment_.get(literal); token && !environment_.get(file)) {
            minting.identity = {.setting = literal, .token = Secret(checked_token(literal, *token))};
        } else {
            minting.identity = identity(file, minting.setting,
                                        environment_.get_or("ANTHROPIC_OIDC_AUDIENCE", "https://api.anthropic.com"));
        }
        return minting;
    }

    Minting for_aws() {
        const std::string usual = fmt::format("https://sts.{}.amazonaws.com", policy::aws_region(environment_));
        Minting minting{
            Minting::Kind::aws, "AWS_ROLE_ARN",
            address_in(environment_.get_or("AWS_ENDPOINT_URL_STS", environment_.get_or("AWS_ENDPOINT_URL", usual)),
                       "AWS_ENDPOINT_URL_STS")};
        minting.fields = {{"Action", "AssumeRoleWithWebIdentity"},
                          {"Version", "2011-06-15"},
                          {"RoleArn", std::string(trim(environment_.get_or(minting.setting, "")))},
                          {"RoleSessionName", environment_.get_or("AWS_ROLE_SESSION_NAME", "cordon")}};
        minting.identity = identity("AWS_WEB_IDENTITY_TOKEN_FILE", minting.setting, "sts.amazonaws.com");
        return minting;
    }

    Minting for_google() {
        const Secret text = read(googles_variable, environment_.get_or(googles_variable, ""));
        const Json file = Json::parse_or_null(without_bom(text.reveal()));
        const std::string_view type = file["type"].view();
        if (type == "external_account") return for_googles_federation(file);
        Minting minting{
            .setting = googles_variable,
            .url = address_in(file.has("token_uri") ? file["token_uri"].view() : "https://oauth2.googleapis.com/token",
                              googles_variable)};
        if (type == "service_account") {
            minting.kind = Minting::Kind::google_service_account;
            minting.fields = {{"iss", member(file, "client_email")},
                              {"scope", googles_scope},
                              {"aud", minting.url.origin.url() + minting.url.target}};
            minting.key = Secret(member(file, "private_key"));
            for (const std::string_view line : policy::secrets_in_variable(googles_variable, minting.key.reveal()))
                manage(googles_variable, line);
        } else if (type == "authorized_user") {
            minting.kind = Minting::Kind::google_user;
            minting.fields = {{"grant_type", "refresh_token"}, {"client_id", member(file, "client_id")}};
            minting.key = Secret(member(file, "client_secret"));
            minting.identity = {.setting = googles_variable,
                                .token = Secret(manage(googles_variable, member(file, "refresh_token")))};
        } else {
            fail(R"({} must name a JSON file whose "type" is external_account, service_account or authorized_user)",
                 googles_variable);
        }
        return minting;
    }

private:
    Minting for_googles_federation(const Json& file) {
        Minting minting{
            Minting::Kind::google_federation, googles_variable,
            address_in(file.has("token_url") ? file["token_url"].view() : "https://sts.googleapis.com/v1/token",
                       googles_variable)};
        minting.fields = {{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
                          {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
                          {"audience", member(file, "audience")},
                          {"subject_token_type", member(file, "subject_token_type")},
                          {"scope", googles_scope}};
        if (file.has("service_account_impersonation_url"))
            minting.impersonation = address_in(file["service_account_impersonation_url"].view(), googles_variable);

        const Json source = file["credential_source"];
        IdentitySource& identity = minting.identity;
        if (source.is_null()) {
            identity =
                from_actions(googles_variable, "credential_source in that file", "https:" + minting.fields["audience"]);
            return minting;
        }
        if (source.has("environment_id") || (!source.has("file") && !source.has("url")))
            fail(
                "the credential_source in {} must be a file or a URL; cordon asks no metadata service, and starts no "
                "program",
                googles_variable);
        identity = source.has("file") ? from_file(googles_variable, source["file"].text())
                                      : IdentitySource{.setting = googles_variable,
                                                       .url = address_in(source["url"].view(), googles_variable)};
        identity.field = source["format"]["subject_token_field_name"].text();
        for (const std::string& name : source["headers"].keys()) {
            const std::string_view value = checked_token(googles_variable, source["headers"][name].view());
            identity.headers.push_back({googles_variable, name, Secret(value)});
            if (lower(name) == "authorization") manage(googles_variable, value.substr(value.rfind(' ') + 1));
        }
        return minting;
    }

    static std::string member(const Json& file, std::string_view key) {
        if (file[key].view().empty()) fail(R"(the file in {} has no "{}")", googles_variable, key);
        return file[key].text();
    }

    std::string_view manage(const std::string& name, std::string_view secret) {
        sources_.tokens.push_back({name, Secret(secret)});
        return secret;
    }

    [[nodiscard]] Secret read(std::string_view setting, const std::string& path) const {
        const Fd file =
            open_secret_file(std::filesystem::absolute(path).lexically_normal(), sources_.workspace, O_RDONLY);
        check(file.get(), "cannot open {}, which {} names", path, setting);
        return read_secret(file.get(), longest_secret);
    }

    IdentitySource from_file(const std::string& setting, const std::string& path) {
        manage(setting, trim(without_bom(read(setting, path).reveal())));
        return {.setting = setting, .file = std::filesystem::absolute(path).lexically_normal()};
    }

    IdentitySource from_actions(const std::string& asker, const std::string& other_way, const std::string& audience) {
        constexpr const char* address = "ACTIONS_ID_TOKEN_REQUEST_URL";
        constexpr TokenVariable token{"ACTIONS_ID_TOKEN_REQUEST_TOKEN", "Authorization", "Bearer "};
        IdentitySource identity{.setting = "GitHub's OIDC endpoint", .field = "value"};
        if (!environment_.get(address) ||
            take_first({&token, 1}, environment_, sources_.tokens, identity.headers).empty())
            fail(
                "{} needs an identity token: set {}, or in GitHub Actions give the job the permission `id-token: "
                "write`",
                asker, other_way);
        identity.url = address_in(environment_.get_or(address, ""), address);
        identity.url->target += fmt::format("{}audience={}", contains(identity.url->target, "?") ? "&" : "?",
                                            boost::urls::encode(audience, boost::urls::unreserved_chars));
        return identity;
    }

    IdentitySource identity(const std::string& file_variable, const std::string& asker, const std::string& audience) {
        const auto path = environment_.get(file_variable);
        return path ? from_file(file_variable, std::string(*path)) : from_actions(asker, file_variable, audience);
    }

    const MintingSources& sources_;
    const Environment& environment_;
};

}  // namespace

std::unique_ptr<Minting> read_minting(const policy::ModelService& service, const MintingSources& sources) {
    MintingReader reader(sources);
    const auto is_asked = [&](policy::Provider provider, const char* name) {
        return service.provider == provider && sources.environment.get(name);
    };
    if (is_asked(policy::Provider::anthropic, "ANTHROPIC_FEDERATION_RULE_ID"))
        return std::make_unique<Minting>(reader.for_anthropic(service.url));
    if (is_asked(policy::Provider::bedrock, "AWS_ROLE_ARN")) return std::make_unique<Minting>(reader.for_aws());
    if (is_asked(policy::Provider::vertex, googles_variable)) return std::make_unique<Minting>(reader.for_google());
    return nullptr;
}

}  // namespace cordon::proxy
