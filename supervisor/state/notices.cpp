#include "supervisor/state/notices.hpp"

#include <unistd.h>

#include "base/wire.hpp"
#include "sandbox/linux/identity.hpp"
#include "sandbox/linux/proc_files.hpp"
#include "supervisor/state/state.hpp"

namespace cordon::supervisor {

void leave_notice(const RunIndex& index, const std::string& id, const Notice& notice) {
    const std::string folder = make_private_folder(index.state(), "notices");
    const sandbox::CreateFilesAs owner(sandbox::the_caller().ids);
    try {
        write_file(folder + "/" + id, wire::encode(notice), 0600);
    } catch (const SystemError&) {
        withdraw_notice(index, id);
    }
}

void withdraw_notice(const RunIndex& index, const std::string& id) {
    ::unlink((index.state() + "/notices/" + id).c_str());
}

std::vector<Notice> take_notices(const RunIndex& index) {
    std::vector<Notice> due;
    for (const std::string& id : sandbox::names_in(AT_FDCWD, index.state() + "/notices")) {
        if (index.is_running(id)) continue;
        try {
            const auto notice = wire::decode<Notice>(read_file(index.state() + "/notices/" + id, 1 << 20));
            const bool stays = ::access(notice.while_exists.c_str(), F_OK) == 0;
            if (stays || notice.while_exists.empty()) due.push_back(notice);
            if (stays) continue;
        } catch (const Error&) {
            // Its run was killed while writing it, or another command has just taken it.
        }
        withdraw_notice(index, id);
    }
    return due;
}

}  // namespace cordon::supervisor
