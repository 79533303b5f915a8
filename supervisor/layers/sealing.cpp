#include "supervisor/layers/sealing.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "sandbox/linux/proc_files.hpp"
#include "supervisor/state/trees.hpp"
#include "workspace/diff/collect.hpp"
#include "workspace/patch/patch.hpp"

namespace cordon::supervisor {
namespace {

// Looks only at names, and only on the way to what cordon made.
bool holds_more_than_skeleton(int storage, const std::string& stored, const std::string& path,
                              const std::vector<std::string>& skeleton) {
    return std::ranges::any_of(sandbox::names_in(storage, stored), [&](const std::string& name) {
        const std::string inner = path + "/" + name;
        if (std::ranges::binary_search(skeleton, inner)) return false;
        const auto below = std::ranges::lower_bound(skeleton, inner + "/");
        return below == skeleton.end() || !within(*below, inner) ||
               holds_more_than_skeleton(storage, stored + "/" + name, inner, skeleton);
    });
}

}  // namespace

SandboxOutline SandboxOutline::of(const sandbox::SandboxPlan& draft, const policy::Policy& policy,
                                  const workspace::GitEnvironment& git) {
    SandboxOutline outline{draft.workspace, sandbox::trace(draft.caller.home).real, git, policy.files.hide};
    for (const auto& [path, mount] : draft.mounts) {
        outline.skeleton.push_back(path);
        const bool is_temporary = path == "/tmp" || path == "/var/tmp";
        if (!mount.rights.write || path == sandbox::output_folder || path == "/dev/shm") continue;
        if (!is_temporary || policy.phase == policy::Phase::setup) outline.kept_mounts.push_back(path);
    }
    for (const auto& [path, text] : draft.files) outline.skeleton.push_back(path);
    for (const sandbox::Link& link : draft.links) {
        if (!draft.shows(link.path)) outline.skeleton.push_back(link.path);
    }
    std::ranges::sort(outline.skeleton);
    return outline;
}

void drop_unused_layers(Written& written, const SandboxOutline& outline) {
    std::erase_if(written.layers, [&](const workspace::Layer& layer) {
        return std::ranges::count(outline.kept_mounts, layer.path) == 0 ||
               !holds_more_than_skeleton(written.storage, layer.name, layer.path, outline.skeleton);
    });
}

workspace::Sealed seal(const SealTask& task) {
    const auto& [outline, written, keeping, secrets, destination, had_rule_secret] = task;
    if (written.layers.empty()) return {};
    const sandbox::Caller& caller = sandbox::the_caller();
    const std::string storage = sandbox::path_of_descriptor(written.storage);
    workspace::SealRequest request{.keeping = keeping,
                                   .workspace = outline.workspace,
                                   .home = outline.home,
                                   .git = outline.git,
                                   .view = written.view,
                                   .layers = {written.storage, written.layers},
                                   .skeleton = {outline.skeleton.begin(), outline.skeleton.end()},
                                   .hide = outline.hide,
                                   .hides_credentials = had_rule_secret,
                                   .destination = destination};
    if (caller.privileged) {
        // Only root can read the attributes of an overlay that root mounted.
        for (const workspace::Layer& layer : written.layers) {
            request.marks[layer.name] =
                workspace::list_marks(open_file(storage + "/" + layer.name, O_RDONLY).get(), layer.has_stubs);
            give_tree(storage + "/" + layer.name, caller.ids);
        }
        check(::fchown(written.storage, caller.ids.uid, caller.ids.gid), "cannot hand over the sandbox's files");
    }
    const WorkerRights rights{.ids = caller.ids,
                              .reads_closed_files = true,
                              .writable = {storage, destination},
                              .descriptors = {written.storage, written.view}};
    return in_worker(secrets.added_to(rights), [&] {
        // A sandbox can only have a secret that the operator passed in, unless a set-up's hosts gave it one.
        const bool is_set_up = task.keeping != workspace::Keeping::ignored;
        const auto held = task.secrets.held_by_agent.empty() ? nullptr : task.secrets.screen();
        const auto unheld = is_set_up ? task.secrets.screen(KnownSecrets::Which::kept_from_agent) : nullptr;
        request.to_blank = is_set_up ? unheld.get() : held.get();
        request.to_report = is_set_up ? held.get() : nullptr;
        return workspace::seal_layers(request);
    });
}

std::vector<workspace::LowerLayer> layers_in(const std::string& folder, const workspace::Sealed& sealed) {
    std::vector<workspace::LowerLayer> layers = sealed.layers;
    for (workspace::LowerLayer& layer : layers) {
        const std::string path = sandbox::trace(folder).real + "/" + layer.folder;
        // The names come from a worker, which has read hostile files.
        if (sandbox::trace(path).real != path || !sandbox::is_folder(path) ||
            !workspace::is_clean_path(layer.path.substr(1)))
            fail("the layers in {} are damaged; remove that folder", folder);
        layer.folder = path;
    }
    return layers;
}

workspace::LaidPatch lay_patch(const LayTask& task, const WorkFolder& work, const KnownSecrets& secrets) {
    const sandbox::Caller& caller = sandbox::the_caller();
    const Ids ids = caller.privileged ? caller.ids : sandbox::own_ids();
    const std::string folder = work.make_folder("patch", ids);
    const std::string scratch = work.make_folder("patch-scratch", ids);
    const WorkerRights rights{.ids = ids,
                              .writable = {folder, scratch},
                              .descriptors = {task.starting_point, task.patch, task.bases, task.withheld_patch}};
    workspace::LaidPatch laid = in_worker(secrets.added_to(rights), [&] {
        const auto screen = secrets.screen(KnownSecrets::Which::kept_from_agent);
        const auto start = task.starting_point < 0 ? workspace::StartingPoint()
                                                   : wire::from_file<workspace::StartingPoint>(task.starting_point);
        return workspace::lay_patch({task.target, task.search_path, task.patch, task.bases, folder, scratch, *screen,
                                     task.starting_point < 0 ? nullptr : &start.listing, task.withheld_patch >= 0,
                                     task.withheld_patch, task.withheld_paths});
    });
    laid.layer.path = task.target.workspace;
    laid.layer.folder = folder;
    return laid;
}

}  // namespace cordon::supervisor
