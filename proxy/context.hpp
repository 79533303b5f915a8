#pragma once

#include <list>
#include <map>
#include <string>

#include "model/budget.hpp"
#include "proxy/capture/addresses.hpp"
#include "proxy/credentials/credential.hpp"
#include "proxy/credentials/live_secrets.hpp"
#include "proxy/net/dialer.hpp"
#include "proxy/recorder.hpp"
#include "proxy/routes/tool_calls.hpp"

namespace cordon::proxy {

// What GitHub said about a repository.
struct RepositoryFacts {
    std::string name;  // empty if GitHub did not show the repository
    bool is_public = false;
    Clock::time_point learned;
};

// Where an LFS server said that an object is.
struct LfsObject {
    policy::Url url;
    std::vector<Field> fields;
};

struct IdleClient {
    Socket* socket;
    Clock::time_point since;
};

// What the tasks of one run share.
struct Context {
    const policy::Policy& policy;
    const Settings& settings;
    const Limits& limits;
    Credentials& credentials;
    const Screen& tokens;           // the managed tokens, which no reply may hold
    const Screen& kept_from_agent;  // the secrets that no request may hold
    Recorder recorder;
    Tls tls;

    LiveSecrets live_secrets;
    Loop loop;
    Dialer dialer{loop, tls, settings, limits};
    AddressBook addresses{policy};
    model::Budget budget{policy.model.budget_usd};
    Signal budget_settled{loop};
    Signal credential_renewed{loop};
    ToolCalls tool_calls{recorder};
    std::map<std::string, RepositoryFacts> repositories;  // by path in the API
    std::map<std::string, LfsObject> lfs_objects;         // by the address that the agent was given
    std::size_t held_bytes = 0;                           // the total of all WholeBody objects
    std::list<IdleClient> idle_clients;                   // the longest idle first
};

}  // namespace cordon::proxy
