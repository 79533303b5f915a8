#pragma once

#include <optional>
#include <string>
#include <vector>
#include "base/channel.hpp"
#include "policy/policy.hpp"
#include "proxy/credentials/settings.hpp"
#include "supervisor/workers/worker.hpp"

namespace cordon::supervisor {

// The files whose secrets can change during a run.
struct SecretFiles {
    std::vector<std::string> paths;
    std::string workspace;

    static SecretFiles of(const policy::Policy& policy, const proxy::Settings& settings);
};

// A worker that opens those files anew whenever the proxy asks, so that a rotated secret is followed. It reads none.
class SecretFileOpener {
public:
    explicit SecretFileOpener(const SecretFiles& files);

    // The proxy's end of the socket, which is empty if there are no files.
    Fd take_socket() { return std::move(socket_); }

private:
    Fd socket_;
    std::optional<Worker<Done>> worker_;
};

}  // namespace cordon::supervisor
