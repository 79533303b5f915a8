#pragma once

#include <chrono>

#include "base/fresh_image.hpp"
#include "sandbox/init/init.hpp"
#include "sandbox/linux/child.hpp"
#include "supervisor/workers/known_secrets.hpp"

namespace cordon::supervisor {

inline constexpr const char* proxy_role = "proxy";

// The supervisor's handle on the proxy, the confined process that holds the tokens. The proxy is a fresh exec of cordon
// and serves one sandbox. It is the log's only writer from when init sends its listeners until finish().
class ProxyProcess {
public:
    struct Setup {
        const policy::Policy& policy;
        int settings;  // a file with the encoded proxy::Settings, which only the proxy reads
        const KnownSecrets& secrets;
        int log;
        std::vector<std::string> shown_words;
    };
    explicit ProxyProcess(const Setup& setup);

    // Init's end of the connection to the proxy.
    [[nodiscard]] const sandbox::ChannelToProxy& for_init() const { return init_.second; }
    void close_inits_end() { init_.second.release(); }
    // Readable once the proxy has ended.
    [[nodiscard]] int fd() const { return outcome_.first.fd(); }

    // Call it once the sandbox is gone, or fd() is readable. Returns why the proxy failed, or nothing.
    std::optional<std::string> finish(std::chrono::milliseconds timeout);

    using OutcomeChannel = Channel<NoMessage, std::variant<Failure, Done>>;

private:
    int start(const Setup& setup, pid_t supervisor) noexcept;

    std::pair<OutcomeChannel, OutcomeChannel::OtherEnd> outcome_ = OutcomeChannel::make_pair();
    std::pair<proxy::ChannelToInit, sandbox::ChannelToProxy> init_ = proxy::ChannelToInit::make_pair();
    sandbox::Child child_;
};

// The proxy's entry point. It confines itself, serves the sandbox, and returns the exit status.
int proxy_main(ReceivedOrder received);

}  // namespace cordon::supervisor
