#include "policy/rules/git_requests.hpp"

#include "base/text.hpp"

namespace cordon::policy {

GitRequest git_request_of(std::string_view method, std::string_view target) {
    const std::string_view path = target.substr(0, target.find('?'));
    const std::string_view query = target.substr(path.size());
    if (path.ends_with("/git-receive-pack") || contains(query, "service=git-receive-pack") ||
        contains(path, "/info/lfs/locks"))
        return GitRequest::push;
    if (method == "GET" && path.ends_with("/info/refs") && query == "?service=git-upload-pack") return GitRequest::refs;
    // A query could make another endpoint with such a name do something.
    if (!query.empty()) return GitRequest::none;
    if (method == "POST" && path.ends_with("/git-upload-pack")) return GitRequest::pack;
    const std::size_t last = path.rfind('/') + 1;
    if (!path.substr(0, last).ends_with("/info/lfs/objects/")) return GitRequest::none;
    if (method == "POST" && path.substr(last) == "batch") return GitRequest::lfs_batch;
    return method == "GET" && is_lfs_object_id(path.substr(last)) ? GitRequest::lfs_object : GitRequest::none;
}

Verdict push_refusal() {
    return {false, "git may clone and fetch, and never push"};
}

bool is_lfs_object_id(std::string_view text) {
    return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace cordon::policy
