#pragma once

#include <fcntl.h>
#include <gmock/gmock.h>

#include "audit/log.hpp"
#include "audit/reader.hpp"
#include "policy/config/resolve.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/machine.hpp"

namespace cordon::audit {

inline const policy::Verdict allowed{true, "allowed"};

// `options` are such as "--allow-host @pypi".
inline policy::Verdict refused(std::string reason, std::string_view options = "") {
    return {false, std::move(reason), remedies_in_old_cure(options)};
}

inline policy::Policy policy_from(const std::string& text) {
    return policy::resolve({"/src/app", policy::PolicyFile{"/p.json", text}},
                           Environment({"GITHUB_REPOSITORY=acme/app"}));
}

// A run folder whose log the real writer makes from the test's records, for the real cordon to read.
struct WrittenRun {
    explicit WrittenRun(const std::string& policy = "{}", std::vector<std::string> command = {"agent"}) {
        log.append(Start{std::move(command), policy::to_json(policy_from(policy)), "ANTHROPIC_API_KEY"});
    }

    Finished audit(std::vector<std::string> words) const {
        words.insert(words.begin(), {test::build_path("bin/cordon"), "audit"});
        words.push_back(folder.path());
        return run_command({words, {{"HOME", folder.path()}, {"CORDON_WORK_DIR", folder.path()}}});
    }
    [[nodiscard]] std::string show(const std::string& format) const {
        const Finished shown = audit({"show", "--format", format});
        EXPECT_EQ(shown.status, 0) << shown.err;
        return shown.out;
    }

    test::TempFolder folder;
    Log log{open_file(folder / "audit.jsonl", O_RDWR | O_CREAT | O_APPEND, 0644)};
};

}  // namespace cordon::audit
