#pragma once

#include <chrono>

#include "base/fresh_image.hpp"
#include "sandbox/init/init.hpp"
#include "sandbox/linux/child.hpp"
#include "supervisor/workers/known_secrets.hpp"
#include "supervisor/workers/secret_files.hpp"

namespace cordon::supervisor {

inline constexpr const char* proxy_role = "proxy";

// A proxy that holds its tokens and waits for a log to write to. It is a fresh exec of cordon, and this process's
// child.
struct StartedProxy {
    pid_t pid = 0;
    Fd to_proxy;
    Fd for_init;
    SecretFiles secret_files;
};

// A proxy's settings, with the tokens in a file in memory that the supervisor passes on and never reads.
struct ProxyRecipe {
    proxy::Roots roots;  // only their places
    Fd settings;
    SecretFiles secret_files;

    static ProxyRecipe from(const policy::Policy& policy, const proxy::Settings& settings);
};

StartedProxy start_proxy(const policy::Policy& policy, const ProxyRecipe& recipe, const KnownSecrets& secrets,
                         const std::vector<std::string>& shown_words, const Variables& environment);

// What the proxy needs from the supervisor.
struct ProxyWork {
    Fd log;
    Fd head_look_up;
    Fd secret_files;
};

using ChannelToProxy = Channel<std::variant<ProxyWork>, std::variant<Failure, Done>>;

// The supervisor's handle on the proxy, the confined process that holds the tokens. A proxy serves one sandbox. It is
// the log's only writer from when init sends its listeners until finish().
class ProxyProcess {
public:
    ProxyProcess(StartedProxy started, int log, const KnownSecrets& secrets);

    // Init's end of the connection to the proxy.
    [[nodiscard]] const sandbox::ChannelToProxy& for_init() const { return for_init_; }
    void close_inits_end() { for_init_.release(); }
    // Readable once the proxy has ended.
    [[nodiscard]] int fd() const { return to_proxy_.fd(); }

    // Call it once the sandbox is gone, or fd() is readable. Returns why the proxy failed, or nothing.
    std::optional<std::string> finish(std::chrono::milliseconds timeout);

private:
    ChannelToProxy to_proxy_;
    sandbox::ChannelToProxy for_init_;
    sandbox::Child child_;
    SecretFileOpener opener_;
};

// The proxy's entry point. It confines itself, serves the sandbox, and returns the exit status.
int proxy_main(ReceivedOrder received);

}  // namespace cordon::supervisor
