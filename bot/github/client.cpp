#include "bot/github/client.hpp"

#include <curl/curl.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <array>
#include <charconv>

#include "base/text.hpp"
#include "bot/lists.hpp"
#include "bot/log.hpp"

namespace cordon::bot {

struct Client::Call {
    std::string method;
    std::string url;
    std::string body;
    bool repeatable = false;
    const char* accept = "Accept: application/vnd.github+json";
};

struct Client::Reply {
    long status = 0;  // 0 if none came
    std::string body;
    std::string next_page;
    std::optional<std::time_t> limited_for;  // seconds
};

namespace {

constexpr std::size_t largest_reply = std::size_t{100} << 20;

std::size_t keep_bytes(char* bytes, std::size_t, std::size_t count, void* body) {
    auto& text = *static_cast<std::string*>(body);
    if (text.size() + count > largest_reply) return 0;
    text.append(bytes, count);
    return count;
}

std::string reply_header(CURL* curl, const char* name) {
    curl_header* header = nullptr;
    return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value : "";
}

std::string next_link(std::string_view links) {
    for (const std::string_view link : split(links, '<')) {
        if (contains(link, "rel=\"next\"")) return std::string(link.substr(0, link.find('>')));
    }
    return "";
}

std::time_t seconds_in(const std::string& text) {
    std::time_t seconds = 0;
    std::from_chars(text.data(), text.data() + text.size(), seconds);
    return seconds;
}

// The checks follow the order in GitHub's documentation. GraphQL reports its rate limit with status 200.
std::optional<std::time_t> rate_limit_wait(CURL* curl, long status, std::string_view body, std::time_t now) {
    if (status != 403 && status != 429 && !(status == 200 && body.starts_with("{\"errors\""))) return std::nullopt;
    if (const std::string after = reply_header(curl, "retry-after"); !after.empty()) return seconds_in(after);
    if (reply_header(curl, "x-ratelimit-remaining") == "0") {
        return std::max<std::time_t>(0, seconds_in(reply_header(curl, "x-ratelimit-reset")) - now) + 1;
    }
    if (status == 429 || contains(body, "secondary rate limit")) return 60;
    return std::nullopt;
}

std::string url_part(CURLU* url, CURLUPart part) {
    char* text = nullptr;
    curl_url_get(url, part, &text, 0);
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return text != nullptr ? text : "";
}

}  // namespace

std::string upstream_url(const Environment& environment, std::string_view variable, std::string_view otherwise) {
    std::string address = environment.get_or(variable, otherwise);
    while (address.ends_with('/')) address.pop_back();
    const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), curl_url_cleanup);
    curl_url_set(url.get(), CURLUPART_URL, address.c_str(), 0);
    const std::string scheme = url_part(url.get(), CURLUPART_SCHEME);
    const std::string host = url_part(url.get(), CURLUPART_HOST);
    if (scheme != "https" && !(scheme == "http" && (host == "127.0.0.1" || host == "localhost" || host == "[::1]"))) {
        fail("{} must start with https://, unless it is a loopback address, because the token is sent there", variable);
    }
    return address;
}

Client::Client(const Environment& environment, std::string_view variable)
    : curl_(curl_easy_init(), curl_easy_cleanup),
      token_(environment.get(variable).value_or(
          environment.get("GH_TOKEN").value_or(environment.get("GITHUB_TOKEN").value_or("")))),
      api_url_(upstream_url(environment, "GITHUB_API_URL", "https://api.github.com")),
      graphql_url_((api_url_.ends_with("/api/v3") ? api_url_.substr(0, api_url_.size() - 3) : api_url_) + "/graphql"),
      trusted_file_(environment.get_or("SSL_CERT_FILE", "")) {
    if (token_.empty()) fail("there is no GitHub token; set GH_TOKEN or GITHUB_TOKEN");
}

Client::Reply Client::exchange(const Call& call) {
    std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(curl_slist_append(nullptr, call.accept),
                                                                        curl_slist_free_all);
    curl_slist_append(headers.get(), "X-GitHub-Api-Version: 2022-11-28");
    curl_slist_append(headers.get(), "Content-Type: application/json");
    // libcurl leaves this header out when a redirect goes to another host.
    curl_slist_append(headers.get(), fmt::format("Authorization: Bearer {}", trim(token_.reveal())).c_str());

    Reply reply;
    CURL* curl = curl_.get();
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, call.url.c_str());
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call.method.c_str());
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "cordon-bot/" CORDON_VERSION);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, call.method == "GET" ? 1L : 0L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 5L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, 120L);
    // libcurl resends a request if a reused connection dies, so a request that must not repeat gets a new one.
    curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, call.repeatable ? 0L : 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply.body);
    if (!trusted_file_.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, trusted_file_.c_str());
    if (!call.body.empty()) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call.body.c_str());

    if (const CURLcode code = curl_easy_perform(curl); code != CURLE_OK) return {0, curl_easy_strerror(code)};
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
    now_ = curl_getdate(reply_header(curl, "date").c_str(), nullptr);
    if (now_ < 0) now_ = std::time(nullptr);
    reply.next_page = next_link(reply_header(curl, "link"));
    reply.limited_for = rate_limit_wait(curl, reply.status, reply.body, now_);
    return reply;
}

Client::Reply Client::with_retries(const Call& call) {
    constexpr std::time_t longest_wait = 600;
    constexpr int attempts = 4;
    for (int attempt = 1;; ++attempt) {
        Reply reply = exchange(call);
        const bool faulted = call.repeatable && (reply.status == 0 || reply.status >= 500);
        if (!reply.limited_for && (!faulted || attempt == attempts)) return reply;
        const std::time_t wait = reply.limited_for.value_or(attempt - 1);
        if (wait > longest_wait || attempt == attempts) {
            fail("GitHub's rate limit is used up; run this again in {} minutes", wait / 60 + 1);
        }
        if (reply.limited_for) tell(fmt::format("waiting {} s for GitHub's rate limit", wait));
        ::sleep(static_cast<unsigned>(std::max<std::time_t>(0, wait)));
    }
}

Client::Reply Client::successfully(const Call& call) {
    Reply reply = with_retries(call);
    if (reply.status >= 200 && reply.status < 300) return reply;
    const std::string what = reply.status == 0 ? "got no answer" : fmt::format("was answered with {}", reply.status);
    throw GitHubError(reply.status,
                      fmt::format("{} {} {}: {}", call.method, call.url, what, reply.body.substr(0, 500)));
}

Json Client::get(const std::string& path) {
    return send("GET", path);
}

Json Client::find(const std::string& path) {
    try {
        return get(path);
    } catch (const GitHubError& error) {
        if (error.status() != 404 && error.status() != 410) throw;
        return {};
    }
}

std::optional<std::string> Client::find_raw(const std::string& path) {
    try {
        return successfully({"GET", api_url_ + path, "", true, "Accept: application/vnd.github.raw+json"}).body;
    } catch (const GitHubError& error) {
        if (error.status() != 404 && error.status() != 410) throw;
        return std::nullopt;
    }
}

std::vector<Json> Client::list(const std::string& path, std::string_view key,
                               const std::function<bool(const Json&, std::size_t)>& enough) {
    std::vector<Json> entries;
    std::string url = api_url_ + path + (contains(path, "?") ? "&" : "?") + "per_page=100";
    while (!url.empty()) {
        if (!url.starts_with(api_url_ + "/")) fail("GitHub's next page is on another server: {}", url);
        const Reply reply = successfully({"GET", url, "", true});
        const Json page = Json::parse(reply.body, "GitHub's reply");
        for (Json& entry : (key.empty() ? page : page[key]).items()) entries.push_back(std::move(entry));
        url = enough && !entries.empty() && enough(entries.back(), entries.size()) ? "" : reply.next_page;
    }
    return entries;
}

Json Client::send(const std::string& method, const std::string& path, const Json& body) {
    const Reply reply = successfully({method, api_url_ + path, body.is_null() ? "" : body.dump(), method == "GET"});
    return reply.body.empty() ? Json() : Json::parse(reply.body, "GitHub's reply");
}

Json Client::graphql(std::string_view query, const Json& variables, const std::vector<std::string_view>& optional) {
    const std::string body = Json::object({{"query", query}, {"variables", variables}}).dump();
    const bool reads = !query.starts_with("mutation");
    const Json reply = Json::parse(successfully({"POST", graphql_url_, body, reads}).body, "GitHub's reply");
    for (const Json& error : reply["errors"].items()) {
        const bool is_optional = any(error["path"].items(), [&](const Json& field) {
            return any(optional, [&](std::string_view name) { return field.view().starts_with(name); });
        });
        const bool is_absent =
            error["type"].view() == "NOT_FOUND" || (is_optional && error["type"].view() == "FORBIDDEN");
        if (!reads || !is_absent) fail("GitHub's GraphQL API says: {}", error["message"].text());
    }
    return reply["data"];
}

Json owner_and_name(std::string_view repository) {
    const auto parts = split(repository, '/');
    return Json::object({{"owner", parts.front()}, {"name", parts.back()}});
}

Json Client::repository_fields(std::string_view repository, const std::string& fields) {
    const std::string query =
        "query ($owner: String!, $name: String!) { repository(owner: $owner, name: $name) {" + fields + "} }";
    return graphql(query, owner_and_name(repository))["repository"];
}

std::string escape_part(std::string_view text) {
    if (text.empty()) return "";
    const std::unique_ptr<char, decltype(&curl_free)> escaped(
        curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
    return escaped.get();
}

std::string escape_path(std::string_view path) {
    std::vector<std::string> parts;
    for (const std::string_view part : split(path, '/')) parts.push_back(escape_part(part));
    return join(parts, "/");
}

std::string base64(std::string_view bytes) {
    std::string text((bytes.size() + 2) / 3 * 4, '\0');
    EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<const unsigned char*>(bytes.data()),
                    static_cast<int>(bytes.size()));
    return text;
}

std::time_t time_of(const Json& timestamp) {
    std::tm parts{};
    return ::strptime(timestamp.text().c_str(), "%Y-%m-%dT%H:%M:%S", &parts) != nullptr ? ::timegm(&parts) : 0;
}

std::string timestamp_of(std::time_t time) {
    std::tm parts{};
    std::array<char, 32> text{};
    std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", ::gmtime_r(&time, &parts));
    return text.data();
}

}  // namespace cordon::bot
