#include "sandbox/init/browser_trust.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <tuple>
#include "base/fd.hpp"
#include "base/text.hpp"

namespace cordon::sandbox {

bool is_chromium(std::string_view path) {
    return is_word_in(
        "chrome chromium chromium-browser headless_shell chrome-headless-shell chromium-headless-shell msedge brave "
        "electron Cypress",
        path.substr(path.rfind('/') + 1));
}

// The home is the agent's, so no link in it is followed. If this fails, the browser says that it lacks trust.
void BrowserTrust::install_once() {
    const std::string database = std::exchange(database_, {});
    if (database.empty()) return;
    Fd folder(::open(home_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    for (const char* name : {".pki", "nssdb"}) {
        ::mkdirat(folder.get(), name, 0700);
        folder = open_beneath(folder.get(), name, O_PATH | O_DIRECTORY);
    }
    // An earlier run or set-up may have left its own.
    for (const char* name : {"cert9.db", "key4.db"}) ::unlinkat(folder.get(), name, 0);
    const Fd file = open_beneath(folder.get(), "cert9.db", O_WRONLY | O_CREAT | O_EXCL, 0600);
    std::ignore = ::write(file.get(), database.data(), database.size());
}

}  // namespace cordon::sandbox
