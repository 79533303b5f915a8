#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/channel.hpp"
#include "base/screen.hpp"
#include "proxy/credentials/settings.hpp"
#include "supervisor/workers/worker.hpp"

namespace cordon::supervisor {

// Every secret that a run must not leak: the managed tokens, and the values of the caller's secret-looking variables.
// The values are in a file in memory, which the supervisor passes to workers and to the proxy but never reads.
struct KnownSecrets {
    Fd file;
    std::vector<std::string> held_by_agent;  // the variables that the operator passed in, and that hold a secret
    bool has_unmanaged_secrets = false;      // whether there are secrets besides the managed tokens
    Fd head_look_up;                         // a socket to a HeadLookUp, if there is one

    enum class Which : std::uint8_t { all, kept_from_agent };
    // Reads the values into this process.
    [[nodiscard]] std::unique_ptr<Screen> screen(Which which = Which::all) const;
    // Returns `rights` with the descriptors that screen() needs added.
    [[nodiscard]] WorkerRights added_to(WorkerRights rights) const;
    // Has a worker overwrite each secret in the texts with asterisks.
    [[nodiscard]] std::vector<std::string> masked(std::vector<std::string> texts) const;
    [[nodiscard]] KnownSecrets copy() const;
};

KnownSecrets collect_secrets(const std::vector<proxy::ManagedToken>& managed, const Environment& environment,
                             const std::vector<policy::PassedVariable>& passed);

// A value that is committed in the workspace's HEAD is not a secret. Checking that can take seconds, so this worker
// checks only when a process comes across the value and asks. Without this worker, every value counts as a secret.
class HeadLookUp {
public:
    HeadLookUp(KnownSecrets& secrets, const std::string& workspace, const std::string& search_path);

private:
    std::optional<Worker<Done>> worker_;
};

}  // namespace cordon::supervisor
