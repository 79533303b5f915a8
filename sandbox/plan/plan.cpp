#include "sandbox/plan/plan.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include <link.h>
#include <ranges>
#include "base/error.hpp"
#include "base/text.hpp"
#include "sandbox/plan/agent_environment.hpp"
#include "sandbox/plan/callers_tools.hpp"
#include "sandbox/plan/git_remotes.hpp"
#include "sandbox/plan/installs.hpp"
#include "sandbox/plan/mount_points.hpp"
#include "sandbox/plan/programs.hpp"
#include "sandbox/plan/settings_files.hpp"
#include "sandbox/plan/system_files.hpp"
#include "sandbox/plan/toolchains.hpp"

namespace cordon::sandbox {
namespace {

using Kind = Mount::Kind;

bool lists(const std::vector<std::string>& list, std::string_view item) {
    return std::ranges::find(list, item) != list.end();
}

std::vector<std::string> own_libraries() {
    std::vector<std::string> paths;
    const auto add = [](dl_phdr_info* library, std::size_t, void* list) {
        if (library->dlpi_name[0] == '/')
            static_cast<std::vector<std::string>*>(list)->emplace_back(library->dlpi_name);
        return 0;
    };
    ::dl_iterate_phdr(add, &paths);
    return paths;
}

class Planner {
public:
    explicit Planner(const PlanRequest& request)
        : request_(request),
          policy_(request.policy),
          search_path_(search_path_of(request.environment)),
          all_installed_(lists(policy_.programs, "@system")),
          home_(trace(request.caller.home).real) {}

    // The order matters, because each step looks at what the earlier ones made visible.
    SandboxPlan plan() && {
        plan_ = {.links = request_.links,
                 .files = request_.files,
                 .programs = {.own_code = lists(policy_.programs, "@workspace")},
                 .workspace = policy_.workspace,
                 .limits = policy_.limits,
                 .caller = request_.caller,
                 .agent = agent_ids(request_.caller),
                 .agent_owns_kernels_files = !request_.caller.privileged && owns_the_kernels_files(),
                 .command = request_.command};
        plan_system(plan_);
        plan_.files["/etc/gitconfig"] += remotes_over_https(policy_);
        add_workspace();
        for (const std::string& path : policy_.files.read) add_readable(path);
        for (const std::string& path : policy_.files.scratch) add_scratch(path);
        for (const auto& mount : plan_.mounts) needed_mounts_.insert(mount.first);
        find_programs();
        add_toolchains();
        CallersTools tools(plan_, home_, search_path_);
        if (all_installed_) tools.add_path();
        for (const Program& program : programs_) tools.add_program(program);
        split_tools_at_mount_points(plan_);
        for (const Program& program : programs_) allow(program);
        if (!request_.starter.empty()) add_starter(tools);
        allow_groups();
        hide_private_paths();
        plan_environment(plan_, request_);
        if (all_installed_ && plan_.programs.own_code) plan_installs(plan_);
        return std::move(plan_);
    }

private:
    void keep_links(const TracedPath& route) {
        plan_.links.insert(plan_.links.end(), route.links.begin(), route.links.end());
    }

    void add_host_path(const TracedPath& route, Kind folder_kind, MountRights rights) {
        refuse_reserved(route.real, home_);
        struct stat status{};
        check(::stat(route.real.c_str(), &status), "cannot give the agent {}", route.real);
        if (!S_ISDIR(status.st_mode) && (rights.write || !S_ISREG(status.st_mode))) {
            fail("cannot give the agent {}: it is not a folder{}", route.real, rights.write ? "" : " or a plain file");
        }
        keep_links(route);
        plan_.mounts[route.real] = {S_ISDIR(status.st_mode) ? folder_kind : Kind::file, rights};
    }

    void add_workspace() {
        add_host_path({plan_.workspace}, Kind::checkout, {policy_.mode == policy::Mode::fix, plan_.programs.own_code});
        const std::string current = trace(".").real;
        plan_.folder = within(current, plan_.workspace) ? current : plan_.workspace;
    }

    void add_readable(const std::string& path) {
        const TracedPath route = trace_named(path, plan_.workspace);
        if (route.exists && within(route.real, plan_.workspace)) return keep_links(route);
        add_host_path(route, Kind::checkout, {.run = all_installed_ || within(route.real, "/usr")});
    }

    void add_scratch(const std::string& path) {
        const TracedPath route = trace_named(path, plan_.workspace);
        if (within(plan_.workspace, route.real))
            fail("files.scratch cannot hold the workspace; use --mode fix --no-apply");
        const MountRights rights{.write = true, .run = plan_.programs.own_code};
        if (route.exists) return add_host_path(route, Kind::checkout, rights);
        refuse_reserved(route.real, home_);
        if (const std::string holder = plan_.enclosing_mount(route.real); plan_.shows(route.real)) {
            plan_.mounts.at(holder).new_folders.push_back(route.real.substr(holder.size() + 1));
        }
        keep_links(route);
        plan_.mounts[route.real] = {Kind::scratch, rights};
    }

    void find_programs() {
        std::vector<std::string> names = policy_.programs;
        // The @inspect programs are not looked up one by one, so cat is added to bring in the system's loader.
        if (lists(names, "@inspect")) names.emplace_back("/usr/bin/cat");
        if (!plan_.command.empty())
            names.push_back(plan_.executable = find_command(plan_.command.front(), search_path_));
        for (const std::string& name : names) {
            if (name.starts_with('@')) continue;
            std::ranges::move(find_with_interpreters(name, plan_, search_path_), std::back_inserter(programs_));
        }
    }

    bool holds_a_program(const Toolchain& toolchain) const {
        return std::ranges::any_of(programs_, [&](const Program& program) {
            const std::string& path = program.route.real;
            return within(toolchain.base.real, path) ||
                   (!toolchain.keystores.empty() && within(path, toolchain.base.real)) ||
                   std::ranges::any_of(toolchain.read, [&](const std::string& folder) { return within(path, folder); });
        });
    }

    void add_toolchains() {
        const auto toolchains = find_toolchains(request_.environment, request_.caller.home);
        std::set<std::string_view> needed;
        for (const Toolchain& toolchain : toolchains) {
            if (all_installed_ || holds_a_program(toolchain)) needed.insert(toolchain.family);
            hidden_.insert(hidden_.end(), toolchain.credentials.begin(), toolchain.credentials.end());
        }
        if (!needed.empty() || policy_.programs != std::vector<std::string>{"@inspect"}) {
            plan_system_view(plan_);
            plan_settings(plan_, request_.environment, search_path_);
        }
        for (const Toolchain& toolchain : toolchains) {
            if (needed.contains(toolchain.family)) add_toolchain(toolchain);
        }
    }

    void add_toolchain(const Toolchain& toolchain) {
        plan_.environment.insert(toolchain.variables.begin(), toolchain.variables.end());
        const std::string& base = toolchain.base.real;
        if (within(base, plan_.workspace) || toolchain.base.has_link_in(plan_.workspace) || within(home_, base)) return;
        keep_links(toolchain.base);
        const MountRights scratch{.write = true, .run = plan_.programs.own_code};
        // A tool keeps lock files beside its cache, so its base folder has to be writable.
        if (!toolchain.caches.empty() && !within(base, home_)) plan_.mounts.insert({base, {Kind::scratch, scratch}});
        for (const std::string& path : toolchain.read) show(trace(path));
        for (const std::string& path : toolchain.caches) {
            const TracedPath route = trace(path);
            // Cargo's git cache is surveyed as a checkout, since a clone's config or FETCH_HEAD can hold a token.
            const Kind kind = path.ends_with("/git") ? Kind::checkout : Kind::toolchain;
            if (!plan_.shows(route.real)) add_host_path(route, kind, scratch);
        }
        for (const std::string& path : toolchain.keystores) {
            const TracedPath route = trace(path);
            if (route.real == java_keystore) continue;
            if (plan_.shows(route.real)) {
                plan_.mounts[route.real] = {Kind::keystore};
            } else {
                plan_.links.push_back({route.real, java_keystore});
            }
        }
    }

    void show(const TracedPath& route) {
        keep_links(route);
        if (plan_.shows(route.real)) return;
        refuse_reserved(route.real, home_);
        plan_.mounts[route.real] = tool_mount(plan_, route.real);
    }

    void allow(const Program& program) {
        const std::string& path = program.route.real;
        if (!plan_.shows(path)) return;
        keep_links(program.route);
        auto& [holder_path, holder] = *plan_.mounts.find(plan_.enclosing_mount(path));
        if (program.is_loader && !all_installed_) {
            plan_.mounts[path] = {Kind::loader, {.run = true}};
        } else if (!holder.rights.run && !holder.rights.write && holder_path != plan_.workspace) {
            holder.rights.run = true;
        } else if (!holder.rights.run) {
            plan_.mounts.insert({path, {Kind::program, {.run = true}}});
        }
        if (is_folder(path)) return plan_.programs.folders.push_back(path);
        plan_.programs.files.push_back({path, program.name});
        if (path.ends_with("/git")) allow_files(git_helpers());
    }

    void add_starter(CallersTools& tools) {
        plan_.mounts[own_program] = {
            .kind = Kind::system, .rights = {.run = true}, .source = trace("/proc/self/exe").real};
        plan_.mounts[notes_folder] = {Kind::scratch, {.write = true}};
        allow_files({own_program});
        for (const std::string& path : own_libraries()) tools.add_program({.route = trace(path), .is_loader = true});
        plan_.command.insert(plan_.command.begin(), std::exchange(plan_.executable, own_program));
        plan_.command.insert(plan_.command.begin(), request_.starter.begin(), request_.starter.end());
        plan_.command.insert(plan_.command.begin(), "cordon");
    }

    void allow_files(const std::vector<std::string>& paths) {
        for (const std::string& path : paths) plan_.programs.files.push_back({path, path.substr(path.rfind('/') + 1)});
    }

    void allow_groups() {
        std::vector<std::string>& paths = plan_.programs.folders;
        if (all_installed_ && plan_.programs.own_code) {
            plan_.programs.files.clear();
            paths = {"/"};
            return;
        }
        if (lists(policy_.programs, "@inspect")) allow_files(inspection_programs());
        for (const auto& [path, mount] : plan_.mounts) {
            const bool agents_own = mount.rights.write || path == plan_.workspace;
            if (mount.rights.run && (agents_own ? plan_.programs.own_code : all_installed_)) paths.push_back(path);
        }
    }

    void hide_private_paths() {
        hidden_.insert(hidden_.end(), policy_.files.secrets.begin(), policy_.files.secrets.end());
        for (const std::string& pattern : policy_.files.hide) add_host_files_named_by(pattern);
        hide_from_agent(plan_, hidden_);
    }

    // Hides the host files that an absolute `hide` pattern names; the survey handles those in checkouts. A pattern with
    // one part, such as "/lib", always means the workspace's own. A longer one does if it matches something there.
    void add_host_files_named_by(const std::string& pattern) {
        if (!pattern.starts_with('/') || pattern.find('/', 1) >= pattern.size() - 1) return;
        if (!expand_below(plan_.workspace, pattern).empty()) return;
        for (const std::string& path : expand_below("", pattern)) {
            const std::string real = trace(path).real;
            forget_tools_in(real);
            const auto holder = plan_.mounts.find(plan_.enclosing_mount(real));
            if (holder == plan_.mounts.end() || holder->second.kind == Kind::checkout) continue;
            if (holder->first == real) holder->second = {Kind::blank};
            hidden_.push_back(real);
        }
    }

    // Takes out the tools, caches and settings that cordon added unasked.
    void forget_tools_in(const std::string& folder) {
        std::erase_if(plan_.mounts, [&](const auto& entry) {
            const auto& [path, mount] = entry;
            return path != folder && within(path, folder) && !within(path, plan_.workspace) &&
                   !needed_mounts_.contains(path) && mount.kind != Kind::system && mount.kind != Kind::scratch;
        });
        std::erase_if(plan_.files, [&](const auto& file) {
            return within(file.first, folder) && within(file.first, home_) && !request_.files.contains(file.first);
        });
    }

    const PlanRequest& request_;
    const policy::Policy& policy_;
    std::string search_path_;
    bool all_installed_;
    std::string home_;
    std::vector<Program> programs_;
    std::vector<std::string> hidden_;
    std::set<std::string> needed_mounts_;  // the system's, and those that the policy names
    SandboxPlan plan_;
};

}  // namespace

std::vector<std::string> ProgramRules::paths() const {
    std::vector<std::string> all = folders;
    for (const NamedProgram& file : files) all.push_back(file.path);
    return all;
}

std::string SandboxPlan::enclosing_mount(const std::string& path) const {
    for (std::string at = path; at != "/"; at = parent_of(at)) {
        if (mounts.contains(at)) return at;
    }
    return {};
}

bool SandboxPlan::shows(const std::string& path) const {
    const auto holder = mounts.find(enclosing_mount(path));
    return holder != mounts.end() && holder->second.kind != Kind::scratch && holder->second.kind != Kind::blank;
}

bool SandboxPlan::has_writable_overlay() const {
    return std::ranges::any_of(
        mounts, [](const auto& entry) { return entry.second.has_lower_layers() && entry.second.rights.write; });
}

void refuse_reserved(const std::string& path, const std::string& home) {
    const bool kernels =
        within(path, "/proc") || within(path, "/sys") || (within(path, "/dev") && !path.starts_with("/dev/shm/"));
    if (kernels || path == home || path == "/usr" || within(ca_bundle, path) || within(output_folder, path))
        fail("{} cannot be given to the agent as a whole; name the folders or files in it that are needed", path);
}

void add_layers(SandboxPlan& plan, const std::vector<workspace::LowerLayer>& layers) {
    for (const workspace::LowerLayer& layer : layers | std::views::reverse) {
        const auto holder = plan.mounts.find(plan.enclosing_mount(layer.path));
        if (holder == plan.mounts.end()) continue;
        // A review has no mount for the caches that a set-up filled.
        if (holder->second.kind == Kind::scratch)
            plan.mounts.try_emplace(layer.path, Mount{Kind::scratch, holder->second.rights});
        const auto mount = plan.mounts.find(layer.path);
        if (mount != plan.mounts.end() && (mount->second.is_overlay() || mount->second.kind == Kind::scratch))
            mount->second.layers.insert(mount->second.layers.begin(), layer);
    }
}

void hide_from_agent(SandboxPlan& plan, const std::vector<std::string>& paths) {
    for (const std::string& named : paths) {
        const TracedPath route = trace(named);
        if (!route.exists || !plan.shows(route.real)) continue;
        auto& [holder_path, holder] = *plan.mounts.find(plan.enclosing_mount(route.real));
        if (holder_path == route.real) fail("{} must stay hidden from the agent, yet the policy shows it", route.real);
        if (std::ranges::any_of(plan.mounts, [&](const auto& entry) { return within(entry.first, route.real); })) {
            // The mounts below this folder were asked for by name, so they stay, inside an otherwise empty folder.
            plan.mounts[route.real] = {Kind::scratch, {.write = true}};
        } else if (holder.is_overlay()) {
            holder.masks.push_back({route.real.substr(holder_path.size() + 1)});
        } else {
            plan.mounts[route.real] = {Kind::blank};
        }
    }
}

SandboxPlan plan_sandbox(const PlanRequest& request) {
    return Planner(request).plan();
}

}  // namespace cordon::sandbox
