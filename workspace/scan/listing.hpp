#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/git/ignore.hpp"
#include "workspace/tree/files.hpp"

// What the survey saw before the run, outside ignored folders. Others can change the workspace during a run, so only
// this tells a file that the agent added from one that someone else deleted, or a touched file from an edited one.
namespace cordon::workspace {

struct StartingFile {
    std::string name;
    std::optional<mode_t> permissions;  // set only for a plain file that git does not leave out
    std::string id;                     // the blob id, if the content was read
    std::string raw_index_id;           // empty if git does not track it
    bool as_in_index = false;
    std::optional<std::string> text;  // for a merge, if git does not have it

    // Whether the file had this content before the run. Returns false if its content is not known.
    [[nodiscard]] bool had_content(std::string_view content) const;
};

struct ListedFolder {
    std::string path;
    ino_t inode = 0;
    mode_t permissions = 0;
    std::string files;  // an encoded list of StartingFile, decoded only when it is needed
};

struct CheckoutPlace {
    std::string top;  // relative to the workspace
    std::string git_folder;
    std::string common_folder;
    std::size_t id_bytes = 0;
};

struct ListingData {
    std::vector<ListedFolder> folders;
    std::vector<std::string> symlinks;
    // Paths that are protected whatever their names: what git runs or obeys, and what protected files point to.
    std::vector<std::string> obeyed;
    std::vector<std::string> obeyed_patterns;
    std::vector<CheckoutPlace> checkouts;
};

enum class ListingDetail : std::uint8_t { nothing, names, contents };

class ListingWriter {
public:
    // Looks at a folder's files, in any thread. It returns the sorted names of those whose status is as in git's index.
    using LookAtFiles = std::function<std::vector<std::string>()>;

    // `top` is the folder that the paths are relative to.
    ListingWriter(std::string top, ListingDetail detail);

    // If this returns a function, that must be called before finish().
    [[nodiscard]] LookAtFiles add_folder(int folder, const std::string& path, const std::vector<FolderEntry>& entries,
                                         const GitScope& scope);
    ListingData& data() { return data_; }
    ListingData finish();

private:
    struct Shared;

    std::string top_;
    ListingDetail detail_;
    ListingData data_;
    std::shared_ptr<Shared> shared_;
};

class Listing {
public:
    // `data` must outlive this.
    explicit Listing(const ListingData& data);

    [[nodiscard]] const ListedFolder* folder(std::string_view path) const;
    // Whether the path was there. Nothing if it lies in a folder that was not listed.
    std::optional<bool> had(std::string_view path);
    const StartingFile* file(std::string_view path);
    // The result is sorted by name, and is empty if the folder was not listed.
    const std::vector<StartingFile>& files_in(std::string_view folder);
    [[nodiscard]] const ListingData& data() const { return data_; }

private:
    const ListingData& data_;
    std::map<std::string_view, const ListedFolder*> folders_;
    std::map<std::string, std::vector<StartingFile>, std::less<>> files_;
};

}  // namespace cordon::workspace
