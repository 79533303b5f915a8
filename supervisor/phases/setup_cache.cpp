#include "supervisor/phases/setup_cache.hpp"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "audit/phases.hpp"
#include "base/paths.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "policy/config/resolve.hpp"
#include "sandbox/linux/proc_files.hpp"
#include "workspace/git/look_up.hpp"
#include "workspace/layers/provenance.hpp"
#include "workspace/scan/settings_text.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::supervisor {
namespace {

struct CachedSetup {
    workspace::Sealed sealed;
    workspace::Tools tools;
};

// The tools are compared one by one instead of the PATH, and the others only change how output looks.
bool can_change_result(const std::string& variable) {
    return !is_word_in("PATH TERM COLORTERM NO_COLOR", variable) && !variable.starts_with("GIT_AUTHOR_") &&
           !variable.starts_with("GIT_COMMITTER_");
}

// All that decides a set-up's result, apart from the checkout's files and the tools.
std::string describe_sandbox(const RunOrder& run) {
    const sandbox::SandboxPlan& plan = run.setup->first.draft;
    policy::Policy policy = run.setup->first.policy;
    policy.network = run.policy.network;
    policy.files.protect.clear();
    policy.model = {};
    policy.limits = {};
    policy.check = {};
    utsname system{};
    ::uname(&system);
    std::vector<std::string> facts{CORDON_VERSION, system.machine, sandbox::read_kernel_file("/etc/os-release"),
                                   policy::to_json(policy), plan.folder};
    for (const auto& [name, value] : plan.environment) {
        if (can_change_result(name) && std::ranges::count(run.secrets.held_by_agent, name) == 0)
            facts.push_back(name + "=" + value);
    }
    for (const auto& [path, mount] : plan.mounts) {
        // A set-up adds only what the user's own caches lack.
        std::vector<std::string> names;
        if (mount.kind == sandbox::Mount::Kind::tool) continue;
        if (mount.rights.write && mount.is_overlay() && path != plan.workspace)
            names = sandbox::names_in(AT_FDCWD, path);
        std::ranges::sort(names);
        if (mount.rights.write) facts.push_back(path + " " + join(names, "/"));
        if (mount.kind == sandbox::Mount::Kind::file) facts.push_back(workspace::fingerprint_of_tool(path, ""));
    }
    for (const std::string& path : plan.settings)
        facts.push_back(workspace::clean_settings(path, workspace::read_following(path, SIZE_MAX).value_or("")));
    return wire::encode(facts);
}

workspace::ProvenanceRequest provenance_of(const RunOrder& run) {
    return {run.policy.workspace, run.git, run.search_path, run.setup->default_tip};
}

}  // namespace

SetupCache::SetupCache(const RunContext& run) : run_(run), order_(*run.order.setup), store_(order_.cache_folder) {
    const policy::Policy& policy = run.order.policy;
    if (policy.setup.key.empty()) return;
    if (within(order_.cache_folder, policy.workspace)) {
        run.notes.emplace_back(
            "the set-up is not cached, since a pull request could forge a cache in the workspace; set "
            "CORDON_CACHE_DIR to a folder outside it");
        return;
    }
    situation_ = read_situation(false);
    if (situation_.unmatched.size() < policy.setup.key.size()) return;
    run.notes.push_back("the set-up is not cached, since its key names no file: " + first_few(situation_.unmatched));
    situation_ = {};
}

SetupCache::Situation SetupCache::read_situation(bool with_head) const {
    const RunOrder& run = run_.order;
    return in_worker({}, [&] {
        workspace::KeyFiles files = workspace::read_key_files(run.policy.workspace, run.policy.setup.key, run.git);
        const auto checkout = with_head ? workspace::checkout_around(run.policy.workspace) : nullptr;
        return Situation{sha256(files.digest + describe_sandbox(run)), workspace::line_of_work(provenance_of(run)),
                         checkout ? workspace::resolve_name(*checkout, "HEAD", run.search_path) : "",
                         std::move(files.unmatched)};
    });
}

std::string SetupCache::label(bool for_all) const {
    return for_all ? situation_.key : sha256(situation_.key + situation_.line_of_work);
}

bool SetupCache::is_default_tree() {
    if (!is_default_tree_)
        is_default_tree_ = in_worker({}, [&] { return workspace::is_default_branchs_tree(provenance_of(run_.order)); });
    return *is_default_tree_;
}

std::optional<SetupCache::Hit> SetupCache::find_labelled(const std::string& wanted) {
    const std::string& path = order_.first.draft.environment.at("PATH");
    for (const LayerStore::Listed& listed : store_.list()) {
        auto entry = listed.label == wanted ? LayerStore::open(listed) : std::nullopt;
        if (!entry) continue;
        try {
            workspace::Sealed sealed = in_worker({}, [&] {
                auto cached = wire::decode<CachedSetup>(read_file(entry->path + "/manifest", SIZE_MAX));
                for (const auto& [name, print] : cached.tools) {
                    if (workspace::fingerprint_of_tool(name, path) != print) fail("{} has changed", name);
                }
                if (!workspace::first_misfit(cached.sealed, run_.order.policy.workspace).empty())
                    fail("a file has changed");
                return cached.sealed;
            });
            layers_in(entry->path, sealed);
            LayerStore::note_use(entry_.emplace(std::move(*entry)));
            return Hit{entry_->path, std::move(sealed)};
        } catch (const Error&) {
            // It does not fit or is damaged, so the set-up runs.
        }
    }
    return std::nullopt;
}

std::optional<SetupCache::Hit> SetupCache::find() {
    if (situation_.key.empty()) return std::nullopt;
    auto hit = find_labelled(label(true));
    // The default branch's own tree gets nothing that was made while that branch had someone's edits on it.
    return hit || is_default_tree() ? hit : find_labelled(label(false));
}

std::string SetupCache::begin() {
    if (situation_.key.empty()) return "";
    situation_.head = read_situation(true).head;
    try {
        return entry_.emplace(store_.begin()).path;
    } catch (const Error& error) {
        run_.notes.push_back(
            fmt::format("the set-up is not cached: {}; CORDON_CACHE_DIR can name another place", error.what()));
        return "";
    }
}

std::string SetupCache::publish(const workspace::Sealed& sealed) {
    if (!entry_) return "";
    const Situation now = read_situation(true);
    const bool has_moved_on =
        now.key != situation_.key || now.line_of_work != situation_.line_of_work || now.head != situation_.head;
    if (has_moved_on || !sealed.reported.empty()) {
        run_.notes.push_back(
            "the set-up is not cached, since " +
            (has_moved_on ? "the checkout changed while it ran" : "it wrote " + sealed.reported + " into a file"));
        return "";
    }
    // It must have been the default branch's tree both before and after.
    const bool for_all = std::exchange(is_default_tree_, std::nullopt) == true && is_default_tree();
    const int log = run_.record.log().fd();
    const workspace::Tools tools = in_worker({.descriptors = {log}}, [&] {
        audit::Started started = audit::started_in_phase(log, audit::Phase::setup);
        started.programs.merge(started.names);
        workspace::Tools found;
        for (const std::string& name : started.programs)
            found[name] = workspace::fingerprint_of_tool(name, order_.first.draft.environment.at("PATH"));
        return found;
    });
    LayerStore::add_file(*entry_, "manifest", wire::to_file(CachedSetup{sealed, tools}).get());
    // The files must be on the disk before they count, and the agent need not wait for that.
    publisher_.emplace([&] {
        try {
            sandbox::die_with_parent();
            sandbox::close_all_but({entry_->lock.get()});
            if (::syncfs(entry_->lock.get()) == 0) LayerStore::publish(*entry_, label(for_all), sealed.bytes);
        } catch (const Error&) {
            // Without its label, the entry is removed.
        }
        return 0;
    });
    return for_all ? "all" : "branch";
}

void SetupCache::finish() {
    publisher_ ? void(publisher_->wait()) : entry_.reset();
    if (!situation_.key.empty()) store_.expire(setup_cache_bounds);
}

}  // namespace cordon::supervisor
