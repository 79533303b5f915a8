#pragma once

#include <chrono>

#include "audit/log.hpp"
#include "proxy/proxy.hpp"
#include "supervisor/kernel/channel.hpp"
#include "supervisor/kernel/child.hpp"
#include "supervisor/kernel/identity.hpp"
#include "supervisor/known_secrets.hpp"

namespace cordon::supervisor {

// The confined process that holds the tokens. It is the log's writer from here until finish().
class ProxyProcess {
public:
    ProxyProcess(const policy::Policy& policy, const proxy::Upstreams& upstreams, const KnownSecrets& secrets,
                 audit::Log& log, const Caller& caller);

    // Init's end of the connection to the proxy.
    [[nodiscard]] const Channel& for_init() const { return sandbox_.second; }
    void close_inits_end() { sandbox_.second.release(); }
    // Readable once the proxy has ended.
    [[nodiscard]] int fd() const { return control_.first.fd(); }

    // Call once the sandbox is gone, or fd() is readable. Returns why the proxy failed, or nothing.
    std::optional<std::string> finish(std::chrono::milliseconds patience);

private:
    std::pair<Channel, Channel> control_ = Channel::make_pair();
    std::pair<Channel, Channel> sandbox_ = Channel::make_pair();
    Child child_;
};

}  // namespace cordon::supervisor
