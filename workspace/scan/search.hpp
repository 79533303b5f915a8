#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/screen.hpp"
#include "workspace/blanks.hpp"
#include "workspace/git/checkout.hpp"
#include "workspace/scan/clean_files.hpp"

// Reads what earlier steps can have written, for known secrets and for credential files.
namespace cordon::workspace {

struct FileToSearch {
    std::string name;
    bool may_be_hidden = true;  // for its kind; false if the operator has asked for it
};

struct FolderToSearch {
    std::string path;                    // absolute
    std::shared_ptr<Checkout> checkout;  // with its index read; null if git tracks nothing here
    std::vector<FileToSearch> files;
};

struct FoundSecret {
    std::string path;
    std::optional<std::string> blanked;  // nothing if the file must be hidden
    std::vector<Blank> blanks;
    SecretNames secrets;
    std::string why_hidden;
};

class Search {
public:
    // `memory` is the file for CleanFiles.
    Search(const Screen& secrets, int memory) : secrets_(secrets), clean_(memory, secrets) {}

    [[nodiscard]] const Screen& secrets() const { return secrets_; }
    // Uses every core if there is much to read.
    std::vector<FoundSecret> run(const std::vector<FolderToSearch>& folders);
    // Call it after the last run.
    void remember() { clean_.save(std::move(clean_now_)); }

private:
    const Screen& secrets_;
    CleanFiles clean_;
    std::vector<CleanFiles::Stamp> clean_now_;
};

}  // namespace cordon::workspace
