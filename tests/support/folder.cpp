#include "tests/support/folder.hpp"

#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "tests/support/machine.hpp"

namespace cordon::test {

TempFolder::TempFolder() : path_("/var/tmp/cordon-test-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) throw SystemError(errno, "cannot make " + path_);
    ::chmod(path_.c_str(), 0755);
}

TempFolder::~TempFolder() {
    run_command(
        {{"sh", "-c", R"(rm -rf "$0" || { chmod -R u+rwX "$0"; rm -rf "$0"; })", path_}, {{"PATH", system_path}}});
}

std::string TempFolder::write(const std::string& relative, std::string_view bytes, mode_t mode) const {
    std::string file = *this / relative;
    std::filesystem::create_directories(std::filesystem::path(file).parent_path());
    write_file(file, bytes, mode);
    return file;
}

std::string TempFolder::read(const std::string& relative) const {
    return read_file(*this / relative, 1U << 30);
}

bool TempFolder::has(const std::string& relative) const {
    return std::filesystem::exists(std::filesystem::symlink_status(*this / relative));
}

std::string TempFolder::shell(const std::string& script) const {
    Variables variables = git_identity();
    variables.insert({{"PATH", system_path}, {"HOME", path_}});
    return output_of(run_command({{"bash", "-euo", "pipefail", "-c", script}, variables, path_}), script);
}

Variables git_identity() {
    return {{"GIT_CONFIG_NOSYSTEM", "1"},
            {"GIT_AUTHOR_NAME", "test"},
            {"GIT_AUTHOR_EMAIL", "test@example.com"},
            {"GIT_COMMITTER_NAME", "test"},
            {"GIT_COMMITTER_EMAIL", "test@example.com"}};
}

std::string output_of(const Finished& finished, const std::string& what) {
    if (finished.status != 0) fail("exit {} from: {}\n{}{}", finished.status, what, finished.out, finished.err);
    return finished.out;
}

}  // namespace cordon::test
