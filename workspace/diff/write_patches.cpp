#include "workspace/diff/write_patches.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/diff/large_files.hpp"
#include "workspace/diff/secret_changes.hpp"
#include "workspace/diff/small_files.hpp"
#include "workspace/rules/conflict.hpp"
#include "workspace/tree/digests.hpp"

namespace cordon::workspace {
namespace {

constexpr std::size_t largest_for_git = 2 << 20;

class PatchFile {
public:
    PatchFile(int file, const char* name) : file_(file), name_(name) {}

    void write(std::string_view text) {
        constexpr std::size_t buffer_bytes = 1 << 20;
        if (buffer_.size() + text.size() > buffer_bytes) flush();
        if (text.size() > buffer_bytes) return write_all(file_, text, name_);
        buffer_ += text;
    }

    void flush() {
        write_all(file_, buffer_, name_);
        buffer_.clear();
    }

private:
    int file_;
    const char* name_;
    std::string buffer_;
};

// Writes a patch for the run folder. If that omits changes with secrets, also writes the full patch to a private file.
class PatchPair {
public:
    PatchPair(int shown, int whole, const char* name) : shown_(shown, name), whole_(whole, name) {}

    void leave_out(std::string path) { kept_private_.insert(std::move(path)); }

    void write_notes(const Collection& collection, const PatchNotes& notes) {
        PatchNotes shown = notes_without_secrets(collection, notes);
        shown.kept_private.merge(kept_private_);
        has_private_part_ = !shown.kept_private.empty();
        shown_.write(format_notes(shown));
        write(format_notes(notes), true);
    }

    void write(std::string_view text, bool is_private) {
        if (has_private_part_) whole_.write(text);
        if (!is_private) shown_.write(text);
    }

    void flush() {
        shown_.flush();
        whole_.flush();
    }

private:
    PatchFile shown_;
    PatchFile whole_;
    std::set<std::string> kept_private_;
    bool has_private_part_ = false;
};

class PatchWriter {
public:
    PatchWriter(const Collection& collection, const ScratchGit& git)
        : collection_(collection),
          comparison_(git),
          accepted_(collection.request.changes_patch, collection.request.private_changes_patch, "changes.patch"),
          withheld_(collection.request.withheld_patch, collection.request.private_withheld_patch, "withheld.patch") {}

    void add(const FileDifference& file) {
        const bool is_link = file.new_mode == FileMode::symlink;
        // read_patch takes a symlink's target from the hunk, so a target of several lines must be written whole.
        const bool needs_two_entries =
            !file.adds() && !file.deletes() &&
            ((file.old_mode == FileMode::symlink) != is_link || (is_link && contains(file.new_text, "\n")));
        if (file.saved || file.ruling.ground == Ground::parked) withheld_notes_.saved.insert(file.path);
        if (file.holds_secret)
            (file.is_accepted() ? accepted_ : withheld_).leave_out(collection_.without_secrets(file.path));
        if (file.changed_outside && !file.is_accepted())
            withheld_notes_.obstacles.push_back(fmt::format("{} {}", file.path, outside_reason));
        if (file.changed_outside && !file.has_own_base) {
            // What the agent started from is lost, and a difference from what is there now would undo the outside
            // change. So the patch gets the agent's whole file.
            add_entry(file, FileMode::absent, file.new_mode);
        } else if (needs_two_entries) {
            add_entry(file, file.old_mode, FileMode::absent);
            add_entry(file, FileMode::absent, file.new_mode);
        } else {
            add_entry(file, file.old_mode, file.new_mode);
        }
    }

    void write(const PatchNotes& notes) {
        comparison_.run();
        accepted_.write_notes(collection_, notes);
        withheld_.write_notes(collection_, withheld_notes_);
        for (const Planned& planned : planned_)
            write_entry(planned, planned.file->is_accepted() ? accepted_ : withheld_);
        accepted_.flush();
        withheld_.flush();
    }

private:
    enum class Body : std::uint8_t { none, from_git, large };
    struct Planned {
        const FileDifference* file;
        PatchEntry entry;
        Body body;
    };

    void add_entry(const FileDifference& file, FileMode old_mode, FileMode new_mode) {
        const PatchEntry entry{file.path, old_mode, new_mode, old_mode == FileMode::absent ? "" : file.old_id,
                               new_mode == FileMode::absent ? "" : file.new_id};
        if (old_mode == new_mode && entry.old_id == entry.new_id) return;
        Planned& planned = planned_.emplace_back(Planned{&file, entry, Body::none});
        const std::size_t size =
            std::max(entry.old_id.empty() ? 0 : file.old_size, entry.new_id.empty() ? 0 : file.new_size);
        if (entry.old_id == entry.new_id || size == 0) return;
        planned.body = size > largest_for_git ? Body::large : Body::from_git;
        if (planned.body == Body::from_git) comparison_.add(old_side(planned), new_side(planned));
    }

    [[nodiscard]] std::string old_side(const Planned& planned) const {
        if (planned.entry.old_mode == FileMode::absent) return "";
        std::string content = collection_.old_content(*planned.file);
        if (blob_id(content) != planned.entry.old_id)
            fail("{} changed while the patch was made", printable(planned.entry.path));
        return content;
    }

    [[nodiscard]] std::string new_side(const Planned& planned) const {
        return planned.entry.new_mode == FileMode::absent ? "" : collection_.new_content(*planned.file);
    }

    void write_entry(const Planned& planned, PatchPair& patch) {
        const auto write = [&](std::string_view text) { patch.write(text, planned.file->holds_secret); };
        if (planned.body == Body::large) {
            const std::string old_content = old_side(planned);
            const std::string new_content = new_side(planned);
            write(format_header(planned.entry, !is_binary(old_content) && !is_binary(new_content)));
            return write_large_body(old_content, new_content, write);
        }
        const std::string_view body = planned.body == Body::from_git ? comparison_.next_body() : "";
        write(format_header(planned.entry, body.starts_with("@@")));
        write(body);
    }

    const Collection& collection_;
    GitComparison comparison_;
    PatchPair accepted_;
    PatchPair withheld_;
    PatchNotes withheld_notes_;
    std::vector<Planned> planned_;
};

}  // namespace

void write_patches(const Collection& collection, const Differences& differences, const PatchNotes& notes,
                   const ScratchGit& git) {
    PatchWriter writer(collection, git);
    for (const FileDifference& file : differences.files) {
        if (file.ruling.fate != Fate::dropped || file.saved) writer.add(file);
    }
    writer.write(notes);
}

}  // namespace cordon::workspace
