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

int RunRecord::file(const std::string& name) {
    if (!own_files_.contains(name)) own_files_[name] = create(name.c_str(), O_RDWR);
    return own_files_[name].get();
}

void RunRecord::add_files(const std::vector<audit::FileDigest>& files) {
    files_.insert(files_.end(), files.begin(), files.end());
}

void RunRecord::end_log(audit::End end) {
    end.files = files_;
    for (const auto& [name, file] : own_files_) {
        if (name == "result.json" && size_of(file.get()) == 0) {
            ::unlinkat(folder_.get(), name.c_str(), 0);
        } else {
            end.files.push_back({name, sha256_of_file(file.get())});
        }
    }
    log_.append(end);
}

std::string RunRecord::drop_privilege_and_summarise(const std::vector<std::string>& advice) {
    const Fd run_json = create("run.json", O_WRONLY);
    sandbox::drop_privilege(sandbox::the_caller().privileged ? std::optional(sandbox::worker_ids) : std::nullopt);
    const audit::Closing closing = audit::close_run(log_.fd(), {entry_.folder, log_.digest(), advice});
    write_all(run_json.get(), closing.run_json, "run.json");
    return closing.summary;
}

}  // namespace cordon::supervisor
