#include "workspace/scan/file_kinds.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.hpp"

namespace cordon::workspace {
namespace {

using namespace std::string_view_literals;

constexpr std::array compiled_or_packed_starts{
    "\177ELF"sv,          "!<arch>\n"sv,        "\xca\xfe\xba\xbe"sv, "\0asm"sv,
    "\xcf\xfa\xed\xfe"sv, "MZ\x90\0"sv,         "BC\xc0\xde"sv,       "rust\0\0"sv,  // compiled
    "\xfd\x37zXZ"sv,      "\x28\xb5\x2f\xfd"sv, "BZh91AY"sv,          "PACK\0\0\0"sv,
    "\x89PNG"sv,          "\xff\xd8\xff"sv,  // packed
};

// A file is of a kind if it holds both marks. The first is the rarer, and so the quicker to rule out.
struct CredentialKind {
    std::string_view name;
    std::string_view mark;
    std::string_view second_mark;
};

constexpr std::array json_kinds{
    CredentialKind{"a cloud credential", R"("private_key")", "PRIVATE KEY-----"},        // Google's service accounts
    CredentialKind{"a cloud credential", R"("refresh_token")", R"("authorized_user")"},  // Google's users
    CredentialKind{"a cloud credential", R"("SecretAccessKey")", R"("AccessKeyId")"},    // what AWS's tools print
    CredentialKind{"a cloud credential", R"("clientSecret")", R"("tenantId")"},          // Azure's tools
    CredentialKind{"a cloud credential", R"("appId")", R"("password")"},
    CredentialKind{"a Kubernetes login", R"("clusters")", R"("users")"},
    CredentialKind{"a Docker login", R"("auths")", R"("auth")"},
    CredentialKind{"a Docker login", R"("auths")", R"("password")"},
    CredentialKind{"a Kubernetes login", R"("current-context")", R"("users")"},
    CredentialKind{"an agent's login", R"("claudeAiOauth")", R"("accessToken")"},
    CredentialKind{"an agent's login", R"("primaryApiKey")", "sk-ant-"},
    CredentialKind{"an agent's login", R"("refresh_token")", R"("access_token")"},
};

// Here each mark must start a line, so that source code and documents which only mention one are left alone.
constexpr std::array line_kinds{
    CredentialKind{"a private key", "AGE-SECRET-KEY-1", ""},
    CredentialKind{"a private key", "PuTTY-User-Key-File-", "Private-Lines:"},
    CredentialKind{"a cloud credential", "aws_secret_access_key", "["},
    CredentialKind{"a Kubernetes login", "clusters:", "users:"},
};

bool has_line_starting(std::string_view text, std::string_view start) {
    for (auto at = text.find(start); at != std::string_view::npos; at = text.find(start, at + 1)) {
        if (at == 0 || text[at - 1] == '\n') return true;
    }
    return false;
}

bool is_kubernetes_secret(std::string_view text) {
    const auto says_secret = [](std::string_view line) {
        constexpr std::string_view key = "kind:";
        const std::string_view kind =
            line.starts_with(key) ? trim(line.substr(0, line.find('#')).substr(key.size())) : "";
        return kind == "Secret" || kind == R"("Secret")" || kind == "'Secret'";
    };
    return (has_line_starting(text, "data:") || has_line_starting(text, "stringData:")) &&
           std::ranges::any_of(split(text, '\n'), says_secret);
}

bool is_settings_or_key(std::string_view text) {
    constexpr std::array starts{"-----BEGIN"sv,  "Bag Attributes"sv, "AGE-"sv,      "PuTTY-"sv,          "["sv,
                                "apiVersion:"sv, "kind:"sv,          "clusters:"sv, "current-context:"sv};
    while ((text.starts_with('#') && !text.starts_with("#!")) || text.starts_with("---\n") ||
           text.starts_with("---\r")) {
        text = trim(text.substr(std::min(text.find('\n'), text.size())));
    }
    return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

}  // namespace

bool is_compiled_or_packed(std::string_view start) {
    return std::ranges::any_of(compiled_or_packed_starts,
                               [&](std::string_view mark) { return start.starts_with(mark); });
}

bool is_gzip(std::string_view start) {
    return start.starts_with("\x1f\x8b\x08");
}

std::string_view kind_of_credential(std::string_view text) {
    text = trim(without_bom(text));
    if (text.starts_with('{')) {
        // The marks start with a quote, which is common in JSON, so memmem is much faster than string_view::find.
        const auto holds = [&](std::string_view mark) {
            return ::memmem(text.data(), text.size(), mark.data(), mark.size()) != nullptr;
        };
        for (const CredentialKind& kind : json_kinds) {
            if (holds(kind.mark) && holds(kind.second_mark)) return kind.name;
        }
    }
    if (!is_settings_or_key(text)) return "";
    if (has_line_starting(text, "-----BEGIN") &&
        (contains(text, "PRIVATE KEY-----") || contains(text, "PRIVATE KEY BLOCK-----"))) {
        return "a private key";
    }
    for (const CredentialKind& kind : line_kinds) {
        if (has_line_starting(text, kind.mark) && has_line_starting(text, kind.second_mark)) return kind.name;
    }
    return is_kubernetes_secret(text) ? "a Kubernetes secret" : "";
}

}  // namespace cordon::workspace
