#include "audit/seal.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>
#include <map>

#include <algorithm>
#include "audit/formats.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"

namespace cordon::audit {
namespace {

namespace fs = std::filesystem;

// Only these names are checked, as later CI steps trust them to be the run's. A job may save other files beside them.
constexpr std::array produced_names{"changes.patch",  "withheld.patch", "result.json", "output",
                                    "commits.bundle", "setup.log",      "check.log",   "check-without-patch.log"};
constexpr std::size_t largest_run_json = 16 << 20;

std::vector<std::string> produced_files(const fs::path& folder) {
    std::vector<std::string> names;
    for (const char* name : produced_names) {
        const fs::file_status status = fs::symlink_status(folder / name);
        if (fs::exists(status) && !fs::is_directory(status)) names.emplace_back(name);
        if (!fs::is_directory(status)) continue;
        for (const auto& entry : fs::recursive_directory_iterator(folder / name)) {
            if (!fs::is_directory(entry.symlink_status())) names.push_back(entry.path().lexically_relative(folder));
        }
    }
    return names;
}

Fd open_plain(const Fd& folder, const std::string& name) {
    Fd file = open_beneath(folder.get(), name, O_RDONLY | O_NONBLOCK);
    struct stat status{};
    return file && ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) ? std::move(file) : Fd();
}

std::string fault_in_run_json(const Fd& folder, const Report& report) {
    const Fd file = open_plain(folder, "run.json");
    if (!file) return report.covers_files ? "run.json is missing" : "";
    const auto key = key_at_odds(report, read_whole(file.get(), largest_run_json, "run.json"));
    if (!key) return "";
    return key->empty() ? "run.json is damaged"
                        : fmt::format("\"{}\" in run.json is not what the log says", printable(*key));
}

}  // namespace

std::string sealed_name(std::string_view name) {
    std::vector<std::string> parts;
    for (const std::string_view part : split(name, '\\')) parts.push_back(valid_utf8(part));
    return join(parts, "\\x5c");
}

std::string sealed_digest(const Report& report, std::string_view name) {
    if (!report.end) return "";
    const auto found = std::ranges::find(report.end->files, name, &FileDigest::name);
    return found == report.end->files.end() ? "" : found->sha256;
}

std::string first_altered_file(const std::string& folder, const Report& report) {
    if (!report.end) return "";
    const Fd top = open_file(folder, O_PATH | O_DIRECTORY);
    std::map<std::string, std::string> unseen;
    for (const FileDigest& file : report.end->files) unseen[file.name] = file.sha256;
    for (const std::string& name : report.covers_files ? produced_files(folder) : std::vector<std::string>()) {
        const auto sealed = unseen.extract(sealed_name(name));
        if (!sealed) return printable(name) + " is not from the run";
        const Fd file = open_plain(top, name);
        if (!file || sha256_of_file(file.get()) != sealed.mapped())
            return printable(name) + " was changed after the run";
    }
    return unseen.empty() ? fault_in_run_json(top, report) : printable(unseen.begin()->first) + " is missing";
}

}  // namespace cordon::audit
