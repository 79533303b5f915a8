#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/commands/job.hpp"
#include "bot/gate/rules.hpp"
#include "bot/github/reader.hpp"

namespace cordon::bot {

struct Decision {
    std::optional<Job> job;  // also set when the asker is to be told of a refusal
    bool runs = false;
    std::string reason;
    Id number = 0;

    // Returns the decision as `cordon-bot gate` prints it.
    [[nodiscard]] Json to_json() const;
};

struct Webhook {
    std::string name;
    Json payload;
    std::string run;           // GITHUB_RUN_ID
    std::string expected_key;  // the key of the request that an earlier job of this run chose, if any
};

Decision gate(const Webhook& webhook, Reader& reader);
Decision admit(Job job, Reader& reader);

// All that is due on an item, most urgent first.
std::vector<Request> due_requests(const Item& item, Reader& reader);
// Returns the items on which something is due. Only the request with the key "sweep" looks at all of them. Another
// looks at the pull requests at its `head`, or without one at those that the bot opened or that may be merged.
std::vector<Id> sweep_items(Reader& reader, const Request& request);
// The branches with the screenshots of pull requests that are no longer open.
std::vector<std::string> spent_branches(Reader& reader);

}  // namespace cordon::bot
