#include "supervisor/run_record.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "audit/summary.hpp"
#include "base/error.hpp"
#include "base/sha256.hpp"
#include "sandbox/linux/identity.hpp"

namespace cordon::supervisor {

RunRecord::RunRecord(const RunIndex& index, const std::optional<std::string>& out, const std::string& workspace)
    : entry_(index.make_run(out, workspace)),
      lock_(index.lock(entry_.id)),
      folder_(open_file(entry_.folder, O_RDONLY | O_DIRECTORY)),
      log_(create("audit.jsonl", O_RDWR | O_APPEND)) {
    index.note_as_latest(entry_);
}

Fd RunRecord::create(const char* name, int flags) const {
    const sandbox::CreateFilesAs owner(sandbox::the_caller().ids);
    return Fd(check(::openat(folder_.get(), name, flags | O_CREAT | O_EXCL | O_CLOEXEC, 0644), "cannot make {}/{}",
                    entry_.folder, name));
}

int RunRecord::make_result_file() {
    result_file_ = create("result.json", O_RDWR);
    return result_file_.get();
}

void RunRecord::add_files(const std::vector<audit::FileDigest>& files) {
    files_.insert(files_.end(), files.begin(), files.end());
}

void RunRecord::end_log(const Ending& ending, bool applied, std::string_view limits_enforced_by) {
    if (result_file_ && size_of(result_file_.get()) == 0) {
        ::unlinkat(folder_.get(), "result.json", 0);
    } else if (result_file_) {
        files_.push_back({"result.json", sha256_of_file(result_file_.get())});
    }
    log_.append(
        audit::End{ending.outcome, ending.exit, applied, ending.message, std::string(limits_enforced_by), files_});
}

std::string RunRecord::drop_privilege_and_summarise(const std::string& patch_advice) {
    const Fd run_json = create("run.json", O_WRONLY);
    sandbox::drop_privilege(sandbox::the_caller().privileged ? std::optional(sandbox::worker_ids) : std::nullopt);
    const audit::Closing closing = audit::close_run(log_.fd(), {entry_.folder, log_.digest(), patch_advice});
    write_all(run_json.get(), closing.run_json, "run.json");
    return closing.summary;
}

}  // namespace cordon::supervisor
