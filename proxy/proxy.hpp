#pragma once

#include "audit/log.hpp"
#include "base/screen.hpp"
#include "proxy/capture/messages.hpp"
#include "proxy/credentials/settings.hpp"
#include "proxy/limits.hpp"
#include "proxy/net/authority.hpp"

namespace cordon::proxy {

struct Credentials;

struct ProxySetup {
    const policy::Policy& policy;
    const Settings& settings;
    Screen& all_secrets;      // the managed tokens and the caller's other secrets; no record holds one
    Screen& kept_from_agent;  // the secrets that no request may hold
    audit::Log& log;
    Limits limits;
    Credentials* credentials = nullptr;  // if null, they are made from the settings
    int secret_files = -1;               // as LiveSecrets needs it
};

// Runs the proxy, in a process that is already confined. It sends the CA's certificate to init, and serves
// init's listeners until the sandbox is gone and everything is recorded. It throws if the log cannot be written, or if
// a limit stops the run.
void serve(const ProxySetup& setup, Authority& authority, ChannelToInit init);

}  // namespace cordon::proxy
