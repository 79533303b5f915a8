#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "audit/reader.hpp"

// What a run touched and what it was refused, added up from its log. Memory is bounded however long the log is.
// The strings are shortened but not escaped: each format must escape them in its own way.
namespace cordon::audit {

inline constexpr std::size_t most_rows = 1000;

// Rows by name. Once it is full, further names share one row.
template <typename Row>
class Tally {
public:
    static constexpr std::string_view rest_name = "(others)";

    Row& operator[](std::string_view name) { return row(name, most_rows); }
    Row& row(std::string_view name, std::size_t room) {
        if (rows_.size() >= room && !rows_.contains(name)) name = rest_name;
        const auto found = rows_.find(name);
        return found != rows_.end() ? found->second : rows_[std::string(name)];
    }
    [[nodiscard]] auto begin() const { return rows_.begin(); }
    [[nodiscard]] auto end() const { return rows_.end(); }
    [[nodiscard]] std::size_t size() const { return rows_.size(); }

private:
    std::map<std::string, Row, std::less<>> rows_;
};

struct Uses {
    std::uint64_t allowed = 0;
    std::uint64_t refused = 0;
};

struct Traffic {
    Uses requests;  // and connections that are not HTTP
    std::uint64_t bytes_sent = 0;
    std::uint64_t bytes_received = 0;
};

struct Spending {
    std::uint64_t replies = 0;
    Usage usage;
};

// Refusals that differ only in a request's path share one row.
struct RefusalRow {
    std::string event;
    std::string host;
    std::string what;  // the first of them, such as "GET https://pypi.org/simple/" or "tool Bash"
    std::string reason;
    std::string cure;
    std::uint64_t count = 0;
    std::string phase;  // empty for the agent's

    [[nodiscard]] std::string in_phase() const {
        return phase.empty() ? "" : phase.starts_with("setup") ? " in the set-up" : " in the check";
    }
};

struct MissedRow {
    std::string name;
    std::string reason;
    std::string cure;

    bool operator==(const MissedRow&) const = default;
};

struct Counts {
    std::uint64_t records = 0;
    std::uint64_t requests = 0;
    std::uint64_t lookups = 0;
    std::uint64_t connections = 0;
    std::uint64_t tools = 0;
    std::uint64_t programs = 0;
    std::uint64_t refused = 0;
    std::uint64_t accepted = 0;  // changes, by their fate
    std::uint64_t withheld = 0;
    std::uint64_t dropped = 0;
    std::uint64_t hidden = 0;
};

struct Report {
    std::vector<std::string> command;
    std::string mode;
    std::string workspace;
    std::string model_credential;
    std::string github_credential;
    std::vector<std::string> agent_held;
    std::string continues;
    bool has_check = false;
    std::string started;
    std::string last_time;
    std::optional<End> end;     // empty if the run was killed, or is still going
    bool covers_files = false;  // whether the end record lists the run's files, which older logs do not
    std::string digest;
    std::string broken_chain;  // describes the first break in the hash chain, if there is one
    std::string altered_file;  // the caller sets this from first_altered_file()

    Counts counts;
    double cost_usd = 0;
    Tally<Traffic> hosts;
    Tally<Uses> tools;
    Tally<Uses> programs;
    Tally<Spending> models;
    Tally<std::uint64_t> screened;              // by secret: how many replies it was masked in
    Tally<std::uint64_t> blocked_from_leaving;  // secrets stopped from leaving, by "SECRET out of PLACE"
    Tally<std::uint64_t> faults;                // by "host: error"
    std::vector<RefusalRow> refusals;
    std::uint64_t unlisted_refusals = 0;
    std::vector<MissedRow> missed;  // at most `most_rows`
    std::vector<Change> changes;    // at most `most_rows` of each fate, plus up to `most_rows` flagged ones
    std::vector<Hidden> hidden;     // at most `most_rows` of each kind
    std::map<std::string, std::uint64_t, std::less<>> hidden_totals{
        {"hidden", 0}, {"blanked", 0}, {"stashed", 0}, {"cleaned", 0}};

    [[nodiscard]] std::string outcome() const { return end ? end->outcome : "incomplete"; }
};

// Adds up a log without checking it, so `digest` and `broken_chain` stay empty. `also` is called for each line.
Report tally_log(int log, const std::function<void(const Line&)>& also = {});

// The same, and checks the chain of hashes too.
Report tally_and_check_log(int log, const std::function<void(const Line&)>& also = {});

struct CheckedLog {
    Report report;
    std::string fault;  // as Chain::fault() gives it; empty if the log is sound
};
CheckedLog check_log(int log, const std::optional<std::string>& digest);

// One record's subject, such as "GET https://pypi.org/simple/", "tool Bash" or "look-up of example.org".
std::string subject_of(const Json& entry);

}  // namespace cordon::audit
