#pragma once

#include "base/fd.hpp"

// The filters are in sandbox/linux/filters/. Loading one needs no_new_privs.
namespace cordon::sandbox {

struct AgentFilter {
    bool may_run_own_code = false;
    bool has_writable_overlay = false;
    bool traces_files = false;
};

// Returns the descriptor on which the watched calls wait for an answer.
Fd load_agent_filter(AgentFilter kind);
void load_init_filter();
void load_proxy_filter();
void load_worker_filter();

}  // namespace cordon::sandbox
