#include <unistd.h>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/load_policy.hpp"
#include "policy/config/jsonc.hpp"
#include "policy/config/presets.hpp"
#include "sandbox/plan/paths.hpp"

namespace cordon::cli {
namespace {

// Nothing runs, so a folder that could not be a workspace, such as the home, will do.
std::string workspace_for_a_check() {
    try {
        return find_workspace(std::nullopt);
    } catch (const Error&) {
        return sandbox::trace(".").real;
    }
}

}  // namespace

int policy_check(const std::string& file) {
    const std::string workspace = workspace_for_a_check();
    const policy::PolicyFile read{sandbox::trace(file).real,
                                  sandbox::read_named_file(file, workspace, policy::max_settings_bytes)};
    const policy::Mode mode = policy::resolve({workspace, read}, Environment::of_process()).mode;
    write_all(STDOUT_FILENO, fmt::format("{} is a valid policy for {} mode\n", printable(file), policy::name_of(mode)),
              "standard output");
    return 0;
}

}  // namespace cordon::cli
