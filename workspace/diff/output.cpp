#include "workspace/diff/output.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "workspace/diff/secret_changes.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/rules/path_rules.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

class OutputCopier {
public:
    OutputCopier(int from, int to, const Screen& secrets) : from_(from), to_(to), secrets_(secrets) {}

    SavedOutput run() {
        copy_folder("");
        if (left_out_ > most_notes)
            notes_.push_back(fmt::format("left {} more out of the output", left_out_ - most_notes));
        return {std::move(notes_), std::move(files_), {screened_.begin(), screened_.end()}};
    }

private:
    static constexpr std::size_t most_notes = 20;

    void copy_folder(const std::string& folder) {
        const Fd opened = open_folder(from_, folder);
        if (!opened) return leave_out(folder, "it cannot be read");
        auto entries = list_folder(opened.get());
        // Files come before folders, so that a report at the top is not crowded out.
        std::ranges::sort(entries, {}, [](const FolderEntry& entry) {
            return std::pair(entry.type == DT_DIR, std::string_view(entry.name));
        });
        for (const FolderEntry& entry : entries) copy(child_of(folder, entry.name), entry.type);
    }

    void copy(const std::string& path, unsigned char type) {
        if (type != DT_REG && type != DT_DIR) return leave_out(path, "not a plain file");
        if (is_dot_git(name_of(path))) return leave_out(path, "git would obey it; use a bundle");
        if (limits::too_deep(path)) return leave_out(path, "path too long or too deep");
        if (const std::string secret = secrets_.find(path); !secret.empty())
            return leave_out(path, "its name holds " + secret);
        if ((name_bytes_ += path.size()) > limits::output_name_bytes)
            return leave_out(path, "past the limit on the length of all names");
        if (++entries_ > limits::output_entries) {
            return leave_out(path, fmt::format("past the limit of {} files", limits::output_entries));
        }
        if (type == DT_REG) return copy_file(path);
        const Fd parent = open_parent(to_, path);
        check(::mkdirat(parent.get(), std::string(name_of(path)).c_str(), 0755), "cannot make output/{}",
              printable(path));
        copy_folder(path);
    }

    void copy_file(const std::string& path) {
        const auto status = status_of(from_, path);
        const std::size_t room = limits::output_bytes - bytes_;
        if (status && static_cast<std::size_t>(status->st_size) > room) {
            return leave_out(path, "past the limit of " + human_bytes(limits::output_bytes));
        }
        auto content = read_plain(from_, path, room);
        if (!content) return leave_out(path, "it cannot be read");
        bytes_ += content->size();
        secrets_.mask(*content, screened_);
        const auto hits = packed_secrets(secrets_, *content, unpacked_bytes_);
        if (!hits) return leave_out(path, fmt::format("it {}", unsearched_reason));
        if (!hits->empty()) return leave_out(path, fmt::format("it holds {}, compressed", *hits->front().name));
        create_file(to_, path, *content, 0644);
        files_.push_back({"output/" + path, sha256(*content)});
    }

    void leave_out(std::string_view path, std::string_view reason) {
        if (++left_out_ > most_notes) return;
        notes_.push_back(fmt::format("left {} out of the output: {}",
                                     printable(secrets_.masked(std::string(path)).substr(0, 200)), reason));
    }

    int from_;
    int to_;
    const Screen& secrets_;
    SecretNames screened_;
    std::vector<audit::FileDigest> files_;
    std::size_t name_bytes_ = 0;
    std::size_t bytes_ = 0;
    std::size_t unpacked_bytes_ = 0;
    std::size_t entries_ = 0;
    std::size_t left_out_ = 0;
    std::vector<std::string> notes_;
};

}  // namespace

SavedOutput collect_output(int from, int to, const Screen& secrets) {
    return OutputCopier(from, to, secrets).run();
}

std::vector<std::string> keep_files(int from, const std::vector<std::string>& paths, int to) {
    std::vector<std::string> kept;
    std::size_t room = limits::kept_bytes;
    for (const std::string& path : paths) {
        const Fd source = open_beneath(from, path, O_RDONLY | O_NONBLOCK);
        if (!source || size_of(source.get()) > room) continue;
        room -= size_of(source.get());
        for (auto end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
            const std::string folder = path.substr(0, end);
            ::mkdirat(open_parent(to, folder).get(), std::string(name_of(folder)).c_str(), 0700);
        }
        // A run that was killed may have left part of it.
        const Fd copy = open_beneath(to, path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
        copy_content(source.get(), check(copy.get(), "cannot keep {}", printable(path)), path);
        kept.push_back(path);
    }
    return kept;
}

}  // namespace cordon::workspace
