#pragma once

#include <fcntl.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/machine.hpp"
#include "workspace/apply/apply.hpp"
#include "workspace/diff/collect.hpp"
#include "workspace/rules/permissions.hpp"

namespace cordon::workspace {

// A patch that adds one line, with no line end.
inline std::string addition(const std::string& path, const std::string& line = "x",
                            const std::string& mode = "100644") {
    return fmt::format(
        "diff --git a/{0} b/{0}\nnew file mode {2}\n--- /dev/null\n+++ b/{0}\n@@ -0,0 +1 @@\n+{1}\n"
        "\\ No newline at end of file\n",
        path, line, mode);
}

// A workspace, and a plain copy of it that stands for the overlay. tests/fix covers the real overlay.
class Trees : public testing::Test {
protected:
    void start(const std::string& script) {
        top.shell("mkdir start journal; (cd start; " + script + "\n); cp -a start after");
        timespec& started = request.settings.started;
        ::clock_gettime(CLOCK_REALTIME, &started);
        Survey found = survey({.folder = top / "start", .hide = hide, .detail = ListingDetail::contents});
        request.start = {std::move(found.listing), std::move(found.folders.at(0).masks)};
        for (const Mask& mask : request.start.masks) {
            if (mask.replacement) top.write("after/" + mask.path, *mask.replacement);
            if (!mask.replacement) std::filesystem::remove_all(top / "after/" + mask.path);
        }
        // File times come from a coarser clock, which has to pass the start.
        for (timespec now{}; !is_earlier(started, now);) {
            ::usleep(500);
            ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
        }
    }

    // Runs the agent's script, and returns "FATE PATH" for each change.
    std::vector<std::string> edit(const std::string& script) {
        top.shell("mkdir scratch; cd after; " + script);
        for (const char* tree : {"start", "after"}) {
            for (const auto& entry : std::filesystem::directory_iterator(top / tree)) {
                if (entry.path().filename() != ".git") request.touched.push_back({entry.path().filename(), true});
            }
        }
        const Fd after = open_file(top / "after", O_PATH);
        const Fd accepted = open_file(top / "changes.patch", O_WRONLY | O_CREAT, 0644);
        const Fd withheld = open_file(top / "withheld.patch", O_WRONLY | O_CREAT, 0644);
        const Fd storage = open_file(top.path(), O_PATH);
        request.settings = {.workspace = top / "start",
                            .hide = hide,
                            .protect = protect,
                            .started = request.settings.started,
                            .umask = current_umask(),
                            .search_path = test::system_path};
        request.after = after.get();
        request.layers = {storage.get(), {{top / "start", "after"}}};
        request.scratch = top / "scratch";
        request.changes_patch = accepted.get();
        request.withheld_patch = withheld.get();
        std::vector<std::string> lines;
        for (const auto& change : collect_changes(request).changes) lines.push_back(change.fate + " " + change.path);
        return lines;
    }

    // Both return the error's message, after "conflict: " if it is one, or nothing.
    std::string apply(bool forced = false) {
        const Fd patch = open_file(top / "changes.patch", O_RDONLY);
        const Fd record = keeps_undo_record ? open_file(top / "undo", O_WRONLY | O_CREAT | O_TRUNC, 0600) : Fd();
        return outcome_of([&] { apply_patch({target(), patch.get(), test::system_path, forced, record.get()}); });
    }

    std::string undo() {
        return outcome_of([&] { undo_apply(target(), open_file(top / "undo", O_RDONLY).get()); });
    }

    [[nodiscard]] Target target() const { return {top / "start", hide, protect, top / "journal"}; }

    static std::string outcome_of(const std::function<void()>& change) {
        try {
            change();
            return "";
        } catch (const Conflict& conflict) {
            return std::string("conflict: ") + conflict.what();
        } catch (const Error& error) {
            return error.what();
        }
    }

    // All that a patch carries, and any folder, if `with_folders`.
    std::string picture(const std::string& tree, bool with_folders = false) const {
        return top.shell("cd " + tree + R"(; {
            find . -name .git -prune -o -type l -printf '%p -> %l\0' -o -type f -perm -100 -printf '%p runs\0'
            find . -name .git -prune -o -type f -print0 | xargs -0r sha1sum -z; )" +
                         (with_folders ? "find . -printf '%p %m\\0'" : ":") + "; } | sort -z");
    }

    test::TempFolder top;
    std::vector<std::string> hide;
    std::vector<std::string> protect;
    bool keeps_undo_record = false;
    CollectRequest request;
};

}  // namespace cordon::workspace
