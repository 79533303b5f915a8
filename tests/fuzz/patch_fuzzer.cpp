#include <cstdint>
#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/patch/hunks.hpp"
#include "workspace/rules/path_rules.hpp"

namespace {

bool stays_inside(const std::filesystem::path& path) {
    return path.is_relative() && *path.lexically_normal().begin() != "..";
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace cordon;
    using namespace cordon::workspace;
    static const PathRules rules({}, {});
    Patch patch;
    try {
        patch = read_patch({reinterpret_cast<const char*>(data), size});
        check_patch(patch, rules);
    } catch (const Error&) {
        return 0;
    }
    for (const PatchEntry& entry : patch.entries) {
        const std::string path = "/" + lower(entry.path) + "/";
        if (!stays_inside(entry.path) || contains(path, "/.git/") || contains(path, "/claude.md/")) std::abort();
        if (entry.new_mode == FileMode::symlink && patch.entries.size() == 1 &&
            !stays_inside(std::filesystem::path(entry.path).parent_path() / entry.link_target)) {
            std::abort();
        }
        try {
            apply_body("one\ntwo\nthree\n", entry.body);
        } catch (const Error&) {
            // A damaged binary body, which is refused.
        }
        // Written out again, it reads the same.
        const std::string text = format_header(entry, entry.body.starts_with("@@")) + std::string(entry.body);
        const Patch again = read_patch(text);
        if (again.entries.size() != 1) std::abort();
        const PatchEntry& copy = again.entries.front();
        if (copy.path != entry.path || copy.old_mode != entry.old_mode || copy.new_mode != entry.new_mode ||
            copy.body != entry.body) {
            std::abort();
        }
    }
    const Patch notes = read_patch(format_notes(patch));
    if (notes.folders != patch.folders || notes.permissions != patch.permissions || !notes.entries.empty())
        std::abort();
    for (const std::string& folder : patch.folders) {
        if (!stays_inside(folder) || contains("/" + lower(folder) + "/", "/.git/")) std::abort();
    }
    return 0;
}
