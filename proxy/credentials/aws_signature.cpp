#include "proxy/credentials/aws_signature.hpp"

#include <fmt/format.h>
#include <openssl/hmac.h>
#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include "base/openssl.hpp"
#include "base/secret_text.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"

namespace cordon::proxy {
namespace {

Secret hmac_of(const Secret& key, std::string_view text) {
    std::array<unsigned char, 32> digest{};
    must(HMAC(EVP_sha256(), key.reveal().data(), static_cast<int>(key.reveal().size()),
              reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(), nullptr));
    return Secret({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

std::string aws_encoded(std::string_view text) {
    return boost::urls::encode(text, boost::urls::unreserved_chars);
}

// The path is encoded once more than it is sent.
std::string canonical_target(std::string_view target) {
    std::vector<std::string> segments;
    for (const std::string_view segment : split(target.substr(0, target.find('?')), '/'))
        segments.push_back(aws_encoded(segment));
    auto parameters = policy::read_query(target).value_or(std::vector<std::pair<std::string, std::string>>());
    for (auto& [name, value] : parameters) std::tie(name, value) = std::pair(aws_encoded(name), aws_encoded(value));
    std::ranges::sort(parameters);
    std::vector<std::string> query;
    for (const auto& [name, value] : parameters) query.push_back(name + "=" + value);
    return join(segments, "/") + "\n" + join(query, "&");
}

}  // namespace

void sign_for_aws(Head& head, std::string_view body, const AwsKeys& keys, const AwsScope& scope) {
    std::tm parts{};
    std::string time(16, ' ');
    std::ignore = std::strftime(time.data(), time.size() + 1, "%Y%m%dT%H%M%SZ", ::gmtime_r(&scope.now, &parts));
    head.set("x-amz-date", time);
    if (!keys.session.empty()) head.set("x-amz-security-token", keys.session.reveal());
    std::vector<std::string> names;
    std::string fields;
    for (const char* name : {"content-type", "host", "x-amz-date", "x-amz-security-token"}) {
        if (head.count(name) == 0) continue;
        names.emplace_back(name);
        fields += fmt::format("{}:{}\n", name, head.value(name));
    }
    const std::string request = fmt::format("{}\n{}\n{}\n{}\n{}", head.method, canonical_target(head.target), fields,
                                            join(names, ";"), sha256(body));
    const std::string place = fmt::format("{}/{}/{}/aws4_request", time.substr(0, 8), scope.region, scope.service);
    Secret key = joined({"AWS4", keys.secret.reveal()});
    for (const std::string_view part : split(place, '/')) key = hmac_of(key, part);
    const Secret signature = hmac_of(key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, place, sha256(request)));
    head.set("Authorization", fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                                          keys.id.reveal(), place, join(names, ";"), hexadecimal(signature.reveal())));
}

}  // namespace cordon::proxy
