#include "workspace/layers/provenance.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/git/look_up.hpp"
#include "workspace/scan/credentials.hpp"
#include "workspace/scan/survey.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

std::string default_tree(const Checkout& checkout, const ProvenanceRequest& request) {
    std::vector<std::string> tips{request.default_tip};
    if (request.default_tip == "none") return "";
    if (request.default_tip.empty()) {
        // Where there is a remote, a local branch of that name may be anyone's.
        const GitConfig& config = checkout.config();
        std::string refs = "refs/heads/";
        for (const std::string& remote :
             {config.get("branch.master.remote").value_or(""), config.get("branch.main.remote").value_or(""),
              std::string("upstream"), std::string("origin")}) {
            if (config.get("remote." + remote + ".url")) refs = "refs/remotes/" + remote + "/";
        }
        tips = {refs + "main", refs + "master"};
        if (refs != "refs/heads/") tips.insert(tips.begin(), refs + "HEAD");
    }
    for (const std::string& tip : tips) {
        const std::string commit =
            (tip.starts_with("refs/") ? resolve_ref : resolve_name)(checkout, tip, request.search_path);
        if (!commit.empty()) return resolve_name(checkout, commit + "^{tree}", request.search_path);
    }
    return "";
}

// Whether the index is as HEAD, and has nothing that the workspace lacks or has checked out at another commit.
bool has_all_of_head(Checkout& checkout, const ProvenanceRequest& request, Listing& listing) {
    if (!StagedChanges(checkout, request.search_path).is_empty()) return false;
    return std::ranges::all_of(checkout.tracked().below("").entries, [&](const IndexEntry& entry) {
        const std::string path = child_of(checkout.top(), entry.path);
        const auto inside = relative_to(request.workspace, path);
        if (!entry.is_submodule()) return !inside || listing.file(*inside) != nullptr;
        const auto submodule = Checkout::at(path);
        return !submodule || (resolve_name(*submodule, "HEAD", request.search_path) == hexadecimal(entry.raw_id()) &&
                              has_all_of_head(*submodule, request, listing));
    });
}

}  // namespace

std::string line_of_work(const ProvenanceRequest& request) {
    const auto checkout = checkout_around(request.workspace);
    if (!checkout) return "no repository";
    const std::string place = what_is_checked_out(request.workspace, request.search_path);
    const GitConfig& config = checkout->config();
    const std::string branch = "branch." + place.substr(place.rfind(' ') + 1);
    const std::string remote = config.get(branch + ".remote").value_or("origin");
    return fmt::format("{} of {} {}", place,
                       without_url_credentials(config.get("remote." + remote + ".url").value_or(remote)),
                       config.get(branch + ".merge").value_or(""));
}

bool is_default_branchs_tree(const ProvenanceRequest& request) {
    const auto checkout = checkout_around(request.workspace);
    const std::string tree = checkout ? resolve_name(*checkout, "HEAD^{tree}", request.search_path) : "";
    if (tree.empty() || tree != default_tree(*checkout, request)) return false;
    const ListingData data = survey({.folder = request.workspace,
                                     .hide = {"!*"},
                                     .git = request.git,
                                     .detail = ListingDetail::contents,
                                     .search_path = request.search_path})
                                 .listing;
    Listing listing(data);
    for (const ListedFolder& folder : data.folders) {
        for (const StartingFile& file : listing.files_in(folder.path)) {
            const bool is_shown = file.permissions || !file.id.empty();
            if (is_shown && !file.as_in_index && file.name != ".git") return false;
        }
    }
    return has_all_of_head(*checkout, request, listing);
}

}  // namespace cordon::workspace
