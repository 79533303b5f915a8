#include "supervisor/layers/kept_runs.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/sha256.hpp"
#include "supervisor/layers/store.hpp"
#include "workspace/rules/conflict.hpp"

namespace cordon::supervisor {
namespace {

constexpr LayerStore::Bounds kept_bounds{200, std::uint64_t{10} << 30, kept_runs_lifetime};

LayerStore store_of_runs(const std::string& state) {
    return LayerStore(state + "/continue");
}

// A label is the run's id, a blank, and this.
std::string mark_of(const std::string& workspace) {
    return " " + sha256(workspace).substr(0, 16);
}

std::string id_in(const LayerStore::Listed& entry) {
    return entry.label.substr(0, entry.label.find(' '));
}

void note_patch(KeptRun& run, const workspace::Collected& collected) {
    std::ranges::copy_if(collected.holds, std::back_inserter(run.holds), workspace::is_about_lost_work);
    for (const audit::Change& change : collected.changes) {
        if (change.fate == "withheld" && change.reason.starts_with("protected"))
            run.withheld_paths.push_back(change.path);
    }
    run.made_commits = collected.commits > 0;
}

std::optional<KeptRun> read_kept_run(const std::string& entry) {
    try {
        auto run = wire::decode<KeptRun>(read_file(entry + "/manifest", SIZE_MAX));
        if (run.format == KeptRun().format) return run;
    } catch (const Error&) {
        // The machine may have lost power before the file was written.
    }
    return std::nullopt;
}

}  // namespace

std::optional<std::vector<std::string>> keep_run(const std::string& state, KeptRun run, const SandboxOutline& outline,
                                                 Written written, const SavedPatch* patch,
                                                 const KnownSecrets& secrets) {
    const auto is_dropped = [](const audit::Change& change) { return change.fate == "dropped"; };
    if (patch == nullptr || std::ranges::none_of(patch->collected.changes, is_dropped))
        std::erase_if(written.layers, [&](const workspace::Layer& layer) { return layer.path == outline.workspace; });
    drop_unused_layers(written, outline);
    const bool has_edits = patch != nullptr && !patch->collected.changes.empty();
    if (written.layers.empty() && !has_edits && run.earlier.empty()) return std::nullopt;

    const LayerStore store = store_of_runs(state);
    const sandbox::LockedFolder entry = store.begin();
    run.sealed = seal({outline, written, workspace::Keeping::ignored, secrets, entry.path});
    std::uint64_t bytes = run.sealed.bytes;
    if (has_edits) {
        note_patch(run, patch->collected);
        for (const char* name : {"changes.patch", "withheld.patch"}) {
            const Fd file = open_file(patch->run.folder + "/" + name, O_RDONLY | O_NOFOLLOW);
            LayerStore::add_file(entry, name, file.get());
            bytes += size_of(file.get());
        }
        if (patch->bases) LayerStore::add_file(entry, "bases", patch->bases.get());
    }
    LayerStore::add_file(entry, "manifest", wire::to_file(run).get());
    LayerStore::publish(entry, run.id + mark_of(outline.workspace), bytes);
    // What this run builds on must not expire before it.
    for (const LayerStore::Listed& other : run.earlier.empty() ? std::vector<LayerStore::Listed>() : store.list()) {
        const auto below = std::ranges::count(run.earlier, id_in(other)) > 0 ? LayerStore::open(other) : std::nullopt;
        if (below) LayerStore::note_use(*below);
    }
    store.expire(kept_bounds);
    return run.sealed.notes;
}

std::vector<std::string> kept_runs_in(const std::string& state, const std::string& workspace) {
    expire_kept_runs(state);
    std::vector<std::string> ids;
    for (const LayerStore::Listed& entry : store_of_runs(state).list()) {
        if (entry.label.ends_with(mark_of(workspace))) ids.push_back(id_in(entry));
    }
    std::ranges::sort(ids, std::greater());
    return ids;
}

std::unique_ptr<EarlierRun> open_kept_run(const std::string& state, const std::string& workspace,
                                          const std::string& id) {
    const auto entries = store_of_runs(state).list();
    EarlierRun run;
    for (std::vector<std::string> ids{id}; run.locks.size() < ids.size();) {
        const auto listed =
            std::ranges::find(entries, ids[run.locks.size()] + mark_of(workspace), &LayerStore::Listed::label);
        auto entry = listed == entries.end() ? std::nullopt : LayerStore::open(*listed);
        const auto kept = entry ? read_kept_run(entry->path) : std::nullopt;
        if (!kept) return nullptr;
        std::ranges::move(layers_in(entry->path, kept->sealed), std::back_inserter(run.layers));
        std::ranges::copy(kept->sealed.ignored, std::back_inserter(run.ignored));
        if (run.locks.empty()) {
            run.kept = *kept;
            std::ranges::copy(kept->earlier, std::back_inserter(ids));
        }
        if (!run.edited.could_edit) {
            run.edited = *kept;
            run.entry = entry->path;
        }
        run.locks.push_back(std::move(entry->lock));
    }
    return std::make_unique<EarlierRun>(std::move(run));
}

Fd open_bases(const std::string& state, const std::string& id) {
    for (const LayerStore::Listed& entry : store_of_runs(state).list()) {
        if (!id.empty() && id_in(entry) == id)
            return Fd(::open((entry.path + "/bases").c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
    }
    return {};
}

std::map<std::string, std::uint64_t> sizes_of_kept_runs(const std::string& state) {
    std::map<std::string, std::uint64_t> sizes;
    for (const LayerStore::Listed& entry : store_of_runs(state).list()) sizes[id_in(entry)] = entry.bytes;
    return sizes;
}

void remove_kept_run(const std::string& state, const std::string& id) {
    const auto entries = store_of_runs(state).list();
    const auto entry = std::ranges::find(entries, id, id_in);
    if (entry == entries.end()) return;
    const auto builds_on_it = [&](const LayerStore::Listed& other) {
        const auto kept = id_in(other) > id ? read_kept_run(other.path) : std::nullopt;
        return kept && std::ranges::count(kept->earlier, id) > 0;
    };
    if (std::ranges::none_of(entries, builds_on_it)) LayerStore::remove(*entry);
}

void expire_kept_runs(const std::string& state) {
    store_of_runs(state).expire(kept_bounds);
}

}  // namespace cordon::supervisor
