#pragma once

#include <cstdint>
#include <string_view>
#include "policy/rules/verdict.hpp"

namespace cordon::policy {

// What a request means to a git server, wherever the repository is on it.
enum class GitRequest : std::uint8_t {
    none,
    refs,       // the start of a clone or fetch
    pack,       // the rest of it
    lfs_batch,  // asks where LFS objects are; only its body tells a download from an upload
    lfs_object,
    push,
};

GitRequest git_request_of(std::string_view method, std::string_view target);
inline bool is_part_of_a_fetch(GitRequest request) {
    return request != GitRequest::none && request != GitRequest::push;
}
Verdict push_refusal();

// Whether the text is a SHA-256 digest in lower case, by which LFS names an object.
bool is_lfs_object_id(std::string_view text);

}  // namespace cordon::policy
