#include "supervisor/phases/setup.hpp"

#include "audit/wording.hpp"
#include "base/text.hpp"

namespace cordon::supervisor {

std::string make_folder_for_layers(const RunContext& run, const std::string& name) {
    const sandbox::Caller& caller = sandbox::the_caller();
    return run.work->make_folder(name, caller.privileged ? caller.ids : sandbox::own_ids());
}

Setup::Setup(const RunContext& run)
    : run_(run), cache_(run), result_{run.order.secrets.masked({run.order.policy.setup.command.text}).front()} {}

workspace::Sealed Setup::run_and_seal(std::string& folder) {
    folder = cache_.begin();
    if (folder.empty()) folder = make_folder_for_layers(run_, "setup");
    const Step step(run_, run_.order.setup->first, {audit::Phase::setup, "set-up", "setup.log"}, {});
    const Ending& ending = step.ending();
    result_.exit = ending.exit;
    if (!ending.succeeded()) {
        result_.log_tail = step.log_tail();
        for (const audit::Hidden& hidden : step.hidden()) run_.record.log().append(hidden);
        throw Ending{outcome::setup_failed, exit_status::cordon_failed,
                     fmt::format("the set-up failed, so the agent did not start: {}",
                                 ending.message.empty() ? fmt::format("exit {}", ending.exit) : ending.message)};
    }
    try {
        workspace::Sealed sealed = step.seal(workspace::Keeping::changed, folder);
        result_.saved_for = cache_.publish(sealed);
        return sealed;
    } catch (const Error& error) {
        fail("cannot keep the set-up's files in {}: {}; make room there, or name another folder in {}", folder,
             error.what(), within(folder, run_.order.setup->cache_folder) ? "CORDON_CACHE_DIR" : "CORDON_WORK_DIR");
    }
}

void Setup::carry_out() {
    auto found = cache_.find();
    result_.cached = found.has_value();
    if (found) {
        run_.show_progress("set-up, from the cache: " + audit::shortened(result_.command, 200));
    } else {
        found.emplace();
        found->sealed = run_and_seal(found->folder);
    }
    if (result_.cached || !result_.saved_for.empty()) result_.cache_entry = found->folder;
    layers_ = layers_in(found->folder, found->sealed);
    for (const workspace::LowerLayer& layer : layers_) {
        if (layer.path == run_.order.policy.workspace) changes_.layer = layer.folder;
    }
    for (const workspace::ShownChange& change : found->sealed.shown) changes_.paths.push_back(change.path);
    for (const audit::Hidden& hidden : found->sealed.hidden) run_.record.log().append(hidden);
    if (!changes_.paths.empty() && run_.order.policy.mode == policy::Mode::fix)
        run_.notes.push_back("the set-up changed " + first_few(changes_.paths) + ", which is no part of the patch");
}

}  // namespace cordon::supervisor
