#include "proxy/routes/git_fetch.hpp"

#include "base/json.hpp"
#include "base/text.hpp"
#include "policy/rules/git_requests.hpp"
#include "policy/rules/github.hpp"
#include "proxy/routes/download.hpp"

namespace cordon::proxy {
namespace {

using policy::GitRequest;

constexpr std::size_t most_lfs_objects = 50'000;
constexpr int most_lfs_redirects = 3;

// The body is made anew, since a server might read the agent's in another way, and take it for an upload.
std::string download_request(const std::string& body) {
    const Json request = Json::parse_or_null(body);
    if (request["operation"].view() != "download") throw Refusal{403, policy::push_refusal()};
    std::vector<Json> objects;
    for (const Json& object : request["objects"].items()) {
        if (!policy::is_lfs_object_id(object["oid"].view()))
            throw Refusal{400, {false, "an LFS object's id is not valid"}};
        objects.push_back(Json::object({{"oid", object["oid"]}, {"size", object["size"].number()}}));
    }
    const Json download = Json::object({{"operation", "download"}, {"objects", objects}});
    return (request["ref"].has("name") ? download.with("ref", Json::object({{"name", request["ref"]["name"].text()}}))
                                       : download)
        .dump();
}

class BatchFilter final : public ReplyFilter {
public:
    explicit BatchFilter(Exchange& exchange)
        : context_(exchange.context), base_(exchange.request.origin.url() + exchange.request.target) {
        base_.resize(base_.rfind('/') + 1);
    }

    Reading on_head(Head& head) override { return head.status / 100 == 2 ? Reading::whole : Reading::unchanged; }

    void on_body(std::string& body, bool /*last*/) override {
        std::vector<Json> objects;
        for (const Json& object : Json::parse_or_null(body)["objects"].items()) {
            const Json shown =
                Json::object({{"oid", object["oid"]}, {"size", object["size"]}, {"authenticated", true}});
            const std::string address = base_ + object["oid"].text();
            if (keep(address, object["actions"]["download"])) {
                objects.push_back(
                    shown.with("actions", Json::object({{"download", Json::object({{"href", address}})}})));
            } else {
                objects.push_back(shown.with("error", object["error"]));
            }
        }
        body = Json::object({{"transfer", "basic"}, {"objects", objects}}).dump();
    }

private:
    bool keep(const std::string& address, const Json& action) {
        const auto url = policy::parse_url(action["href"].view());
        if (!url || !policy::read_path(url->target)) return false;
        if (context_.lfs_objects.size() == most_lfs_objects) context_.lfs_objects.clear();
        LfsObject& object = context_.lfs_objects[address] = {*url};
        for (const std::string& name : action["header"].keys()) {
            const std::string value = action["header"][name].text();
            // Some servers echo the login that they were given. That goes only where its own rule sends it.
            if (policy::is_plain_name(name) && printable(value) == value && context_.tokens.find(value).empty())
                object.fields.push_back({name, value});
        }
        return true;
    }

    Context& context_;
    std::string base_;
};

class RedirectFilter final : public ReplyFilter {
public:
    Reading on_head(Head& head) override {
        if (head.status / 100 == 3) next = policy::parse_url(head.value("location"));
        return next ? Reading::dropped : Reading::unchanged;
    }

    std::optional<policy::Url> next;
};

Task<> fetch_lfs_object(Exchange& exchange, const Outbound& asked, LfsObject object) {
    for (int redirects = 0; redirects <= most_lfs_redirects; ++redirects) {
        Outbound outbound = download_for_agent(exchange, object.url, asked.destination);
        outbound.head.fields.insert(outbound.head.fields.end(), object.fields.begin(), object.fields.end());
        const bool needs_login =
            object.url.origin == asked.destination.origin && outbound.head.count("authorization") == 0;
        if (needs_login) outbound.credential = asked.credential;
        RedirectFilter filter;
        co_await relay(exchange, outbound, filter);
        if (!filter.next) co_return;
        object = {*filter.next};
    }
    throw Refusal{502, {false, "the LFS server redirects too often"}};
}

}  // namespace

Task<> relay_git_fetch(Exchange& exchange, Outbound& outbound, ReplyFilter& filter) {
    const policy::HttpRequest& request = exchange.request;
    const GitRequest kind = policy::git_request_of(request.method, request.target);
    const auto known = exchange.context.lfs_objects.find(request.origin.url() + request.target);
    if (kind == GitRequest::lfs_object && known != exchange.context.lfs_objects.end()) {
        LfsObject object = known->second;
        co_return co_await fetch_lfs_object(exchange, outbound, std::move(object));
    }
    // With any other type, an endpoint that merely has such a name could take the body for a form.
    if (kind == GitRequest::pack) outbound.head.set("Content-Type", "application/x-git-upload-pack-request");
    if (kind != GitRequest::lfs_batch) co_return co_await relay(exchange, outbound, filter);

    WholeBody body(exchange.context);
    co_await read_whole_body(exchange, body);
    body.bytes = download_request(body.bytes);
    outbound.body = &body;
    outbound.upstream_gets_a_token = true;
    outbound.head.set("Content-Type", "application/vnd.git-lfs+json");
    BatchFilter batch(exchange);
    co_await relay(exchange, outbound, batch);
}

}  // namespace cordon::proxy
