#include <unistd.h>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/load_policy.hpp"
#include "policy/presets.hpp"

namespace cordon::cli {

int policy_check(const std::string& file) {
    const policy::Policy policy = load_policy({.policy_file = file});
    write_all(STDOUT_FILENO,
              fmt::format("{} is a valid policy for {} mode\n", printable(file), policy::name_of(policy.mode)),
              "standard output");
    return 0;
}

}  // namespace cordon::cli
