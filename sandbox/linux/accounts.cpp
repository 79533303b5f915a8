#include "sandbox/linux/accounts.hpp"

#include "base/process.hpp"
#include "base/text.hpp"
#include "sandbox/linux/proc_files.hpp"

namespace cordon::sandbox {
namespace {

// Empty if the program finds nothing.
std::string output_of(std::vector<std::string> command) {
    const Finished finished = run_command({std::move(command), {{"PATH", "/usr/bin:/bin"}}});
    return finished.status == 0 ? std::string(trim(finished.out)) : "";
}

}  // namespace

std::optional<std::string> home_of(uid_t uid) {
    constexpr std::size_t home_field = 5;
    const std::string entry = output_of({"getent", "passwd", std::to_string(uid)});
    const auto fields = split(entry, ':');
    return fields.size() > home_field ? std::optional(std::string(fields[home_field])) : std::nullopt;
}

std::vector<gid_t> groups_of(uid_t uid) {
    const std::string list = output_of({"id", "-G", std::to_string(uid)});
    std::vector<gid_t> groups;
    for (const std::string_view number : split(list, ' ')) {
        if (!number.empty()) groups.push_back(static_cast<gid_t>(number_after(number, "")));
    }
    return groups;
}

}  // namespace cordon::sandbox
