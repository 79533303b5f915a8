#pragma once

#include <list>
#include <map>
#include <string>

#include "proxy/capture.hpp"
#include "proxy/dialer.hpp"
#include "proxy/model/budget.hpp"
#include "proxy/model/tool_calls.hpp"
#include "proxy/recorder.hpp"
#include "proxy/settings.hpp"

namespace cordon::proxy {

// What GitHub said about a repository.
struct RepositoryFacts {
    std::string name;  // empty if it said nothing
    bool is_public = false;
    Clock::time_point learned;
};

struct IdleClient {
    Socket* socket;
    Clock::time_point since;
};

// What the tasks of one run share.
struct Context {
    const policy::Policy& policy;
    const Upstreams::Settings& settings;
    const Limits& limits;
    const Screen& unsendable;  // the secrets that no request may hold
    Recorder recorder;
    Tls tls;

    Loop loop;
    Dialer dialer{loop, tls, settings, limits};
    AddressBook addresses{policy};
    Budget budget{policy.model.budget_usd};
    Signal budget_settled{loop};
    ToolCalls tool_calls{recorder};
    std::map<std::string, RepositoryFacts> repositories;  // by path in the API
    std::size_t held_bytes = 0;                           // in every WholeBody
    std::list<IdleClient> idle_clients;                   // the longest idle first
};

}  // namespace cordon::proxy
