#pragma once

#include <fcntl.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/machine.hpp"
#include "workspace/apply.hpp"
#include "workspace/collect.hpp"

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
        ::clock_gettime(CLOCK_REALTIME, &request.started);
        Survey found = survey({top / "start", hide});
        request.listing = std::move(found.listing);
        request.masks = std::move(found.folders.at(0).masks);
        for (const Mask& mask : request.masks) {
            if (mask.replacement) top.write("after/" + mask.path, *mask.replacement);
            if (!mask.replacement) std::filesystem::remove_all(top / "after/" + mask.path);
        }
        // File times come from a coarser clock, which has to pass the start.
        for (timespec now{};
             std::tie(now.tv_sec, now.tv_nsec) <= std::tie(request.started.tv_sec, request.started.tv_nsec);) {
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
        request.workspace = top / "start";
        request.after = after.get();
        request.hide = hide;
        request.protect = protect;
        request.scratch = top / "scratch";
        request.search_path = test::system_path;
        request.changes_patch = accepted.get();
        request.withheld_patch = withheld.get();
        std::vector<std::string> lines;
        for (const auto& change : collect_changes(request)) lines.push_back(change.fate + " " + change.path);
        return lines;
    }

    // Returns the error's message, after "conflict: " if it is one, or nothing.
    std::string apply() {
        const Fd patch = open_file(top / "changes.patch", O_RDONLY);
        try {
            apply_patch({top / "start", patch.get(), hide, protect, top / "journal", test::system_path});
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
    CollectRequest request;
};

}  // namespace cordon::workspace
