#pragma once

#include <map>
#include <optional>
#include <string>
#include "base/channel.hpp"
#include "policy/policy.hpp"
#include "supervisor/workers/worker.hpp"

namespace cordon::supervisor {

// The files of a policy's secrets, by their rule's place in it.
struct SecretFiles {
    std::map<std::size_t, std::string> paths;
    std::string workspace;

    static SecretFiles of(const policy::Policy& policy);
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
