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

    // As `cordon-bot gate` prints it.
    [[nodiscard]] Json to_json() const;
};

struct Webhook {
    std::string name;
    Json payload;
    std::string run;           // GITHUB_RUN_ID
    std::string expected_key;  // what an earlier job of this run decided on, if one did
};

Decision gate(const Webhook& webhook, Reader& reader);
Decision admit(Job job);

// All that is due on an item, most urgent first.
std::vector<Request> due_requests(const Item& item, Reader& reader);
// The items on which something is due. With `everything` false, only the pull requests that the bot carries.
std::vector<Id> sweep_items(Reader& reader, bool everything);

}  // namespace cordon::bot
