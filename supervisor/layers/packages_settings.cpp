#include "supervisor/layers/packages_settings.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "base/channel.hpp"
#include "base/paths.hpp"
#include "sandbox/linux/proc_files.hpp"
#include "supervisor/layers/store.hpp"
#include "supervisor/workers/worker.hpp"
#include "workspace/scan/packaged_files.hpp"

namespace cordon::supervisor {
namespace {

// It is as deep as /etc, so that relative symlinks in it lead to the same places.
constexpr const char* copy_inside = "/.etc";
constexpr LayerStore::Bounds copies_bounds{3, std::uint64_t{1} << 30, std::chrono::days(30)};

sandbox::LockedFolder find_or_make_copy(const LayerStore& store, const std::string& label) {
    for (const LayerStore::Listed& listed : store.list()) {
        if (auto entry = listed.label == label ? LayerStore::open(listed) : std::nullopt) return std::move(*entry);
    }
    sandbox::LockedFolder entry = store.begin();
    in_worker({.ids = sandbox::the_caller().ids, .writable = {entry.path}}, [&] {
        workspace::copy_packaged_settings("", entry.path + "/etc");
        return Done{};
    });
    LayerStore::publish(entry, label, 0);
    store.expire(copies_bounds);
    return entry;
}

}  // namespace

Fd add_packages_settings(sandbox::SandboxPlan& plan, const std::string& state) try {
    struct stat status{};
    if (::stat(workspace::package_list, &status) != 0) return {};
    const std::string label =
        fmt::format("{}-{}-{}.{}", CORDON_VERSION, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    sandbox::LockedFolder entry = find_or_make_copy(LayerStore(state + "/etc"), label);
    const std::string copy = sandbox::trace(entry.path).real + "/etc";
    plan.mounts[copy_inside] = {.kind = sandbox::Mount::Kind::system, .source = copy};
    for (const std::string& name : sandbox::names_in(AT_FDCWD, copy)) {
        const std::string path = "/etc/" + name;
        const auto is_in_it = [&](const sandbox::Link& link) { return within(link.path, path); };
        // A link is not made where the plan has something already.
        if (std::ranges::none_of(plan.links, is_in_it))
            plan.links.push_back({path, fmt::format("{}/{}", copy_inside, name)});
    }
    return std::move(entry.lock);
} catch (const Error&) {
    // With --out, a run must work where the state folder cannot be written. Half a copy must not fill it either.
    LayerStore(state + "/etc").expire(copies_bounds);
    return {};
}

}  // namespace cordon::supervisor
