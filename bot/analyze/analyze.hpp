#pragma once

#include <string>

#include "bot/commands/job.hpp"
#include "bot/github/reader.hpp"

namespace cordon::bot {

struct AnalyzeOptions {
    std::string out;
    std::string workspace;  // if empty, the bot fetches the right commit itself
    bool sudo = false;
};

// The files that analyze leaves for post.
namespace handoff {
inline constexpr const char* job = "job.json";
inline constexpr const char* result = "result.json";
inline constexpr const char* report = "report.json";
inline constexpr const char* pictures = "screenshots";
inline constexpr const char* changes = "changes.patch";
inline constexpr const char* withheld = "withheld.patch";
inline constexpr const char* bundle = "rebased.bundle";
}  // namespace handoff

// Collects, runs the model in cordon, and fills `options.out`. Throws if there is no result; the report then says why.
void analyze(const Job& job, Reader& reader, const Environment& environment, const AnalyzeOptions& options);

}  // namespace cordon::bot
