#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "audit/records.hpp"
#include "base/screen.hpp"
#include "workspace/diff/touched.hpp"
#include "workspace/git/settings.hpp"
#include "workspace/layers/layer.hpp"
#include "workspace/tree/layers.hpp"

// Sealing turns what a finished sandbox wrote into layers for later ones. The files are hostile. They are moved, not
// copied, unless they have to cross to another file system.
namespace cordon::workspace {

// Which of the workspace's files are kept. Git's own folder never is.
enum class Keeping : std::uint8_t {
    ignored,    // what git ignores; the agent's other files are in its patch
    changed,    // also the files that git shows, where they differ from the checkout's
    everything  // as it is, because the checkout was not what lay below
};

struct SealRequest {
    Keeping keeping = Keeping::ignored;
    std::string workspace;
    std::string home;
    GitEnvironment git;
    int view = -1;  // the workspace as the sandbox left it
    Layers layers;
    std::map<std::string, OverlayMarks> marks;  // by the layer's name; read here if it is missing
    std::set<std::string> skeleton;             // the mount points, files and links that cordon itself made
    std::vector<std::string> hide;
    const Screen* to_blank = nullptr;
    const Screen* to_report = nullptr;
    bool hides_credentials = false;  // whether files that only look like credentials are taken out too
    std::string destination;         // a folder, which gets one subfolder for each layer
};

struct ShownChange {
    std::string path;
    std::string replaced;  // the fingerprint of what the checkout had there
};

struct Sealed {
    std::vector<LowerLayer> layers;    // their folders are relative to the destination
    std::vector<std::string> ignored;  // the topmost ignored paths in the workspace's layer
    std::vector<ShownChange> shown;    // sorted
    std::uint64_t bytes = 0;
    std::string reported;  // the name of a secret of `to_report` that is in a file
    std::vector<audit::Hidden> hidden;
    std::vector<std::string> notes;
};

Sealed seal_layers(const SealRequest& request);

// Of the ignored `paths` that an earlier run left, those that git shows in `view` belong in the patch, written or not.
void add_no_longer_ignored(std::vector<Touched>& touched, const std::vector<std::string>& paths,
                           const std::string& workspace, int view, const GitEnvironment& git);

// Tells one state of a path from another, and says nothing of when or where it was written.
std::string fingerprint(int root, const std::string& path);

}  // namespace cordon::workspace
