#include <cmath>
#include <nlohmann/json.hpp>

#include "audit/formats.hpp"
#include "audit/results.hpp"
#include "audit/wording.hpp"

namespace cordon::audit {
namespace {

using OrderedJson = nlohmann::ordered_json;

std::string inert_dump(const OrderedJson& json) {
    return inert_json(json.dump(2, ' ', true, OrderedJson::error_handler_t::replace));
}

// Rounding removes the floating-point noise that adding up costs leaves.
double rounded_cost(double usd) {
    return std::round(usd * 1e8) / 1e8;
}

OrderedJson counts_as_json(const Counts& counts) {
    OrderedJson json;
    json["records"] = counts.records;
    json["requests"] = counts.requests;
    json["lookups"] = counts.lookups;
    json["connections"] = counts.connections;
    json["tools"] = counts.tools;
    json["programs"] = counts.programs;
    json["refused"] = counts.refused;
    json["changed"] = counts.accepted;
    json["withheld"] = counts.withheld;
    json["dropped"] = counts.dropped;
    return json;
}

OrderedJson essentials(const Report& report) {
    OrderedJson json;
    json["outcome"] = report.outcome();
    json["exit"] = report.end ? OrderedJson(report.end->exit) : OrderedJson();
    json["message"] = report.end ? report.end->message : "";
    json["mode"] = report.mode;
    json["workspace"] = report.workspace;
    json["started"] = report.started;
    json["ended"] = report.end ? OrderedJson(report.last_time) : OrderedJson();
    json["cost_usd"] = rounded_cost(report.cost_usd);
    json["applied"] = report.end && report.end->applied;
    json["withheld"] = OrderedJson::array();
    for (const Change& change : report.changes) {
        if (change.fate == "withheld") json["withheld"].push_back(change.path);
    }
    json["flagged"] = OrderedJson::array();
    for (const Change& change : report.changes) {
        if (!change.flag.empty()) json["flagged"].push_back({{"path", change.path}, {"flag", change.flag}});
    }
    json["agent_held"] = report.agent_held;
    if (!report.continues.empty()) json["continues"] = report.continues;
    if (report.end && report.end->setup) json["setup"] = json_of(*report.end->setup).raw();
    if (report.end && report.end->check) json["check"] = json_of(*report.end->check).raw();
    json["digest"] = report.digest;
    json["counts"] = counts_as_json(report.counts);
    return json;
}

void fill(OrderedJson& row, std::uint64_t count) {
    row["count"] = count;
}

void fill(OrderedJson& row, const Uses& uses) {
    row["allowed"] = uses.allowed;
    row["refused"] = uses.refused;
}

void fill(OrderedJson& row, const Traffic& traffic) {
    fill(row, traffic.requests);
    row["bytes_sent"] = traffic.bytes_sent;
    row["bytes_received"] = traffic.bytes_received;
}

void fill(OrderedJson& row, const Spending& spending) {
    row["replies"] = spending.replies;
    row["input_tokens"] = spending.usage.input_tokens;
    row["output_tokens"] = spending.usage.output_tokens;
    row["cache_read_tokens"] = spending.usage.cache_read_tokens;
    row["cache_write_tokens"] = spending.usage.cache_write_tokens;
    row["cost_usd"] = rounded_cost(spending.usage.cost_usd);
    row["price_guessed"] = spending.usage.price_guessed;
}

void fill(OrderedJson& row, const RefusalRow& refusal) {
    row["event"] = refusal.event;
    row["what"] = refusal.what;
    row["reason"] = refusal.reason;
    row["cure"] = refusal.cure;
    row["count"] = refusal.count;
    if (!refusal.phase.empty()) row["phase"] = refusal.phase;
}

void fill(OrderedJson& row, const Change& change) {
    row["path"] = change.path;
    row["kind"] = change.kind;
    row["fate"] = change.fate;
    row["reason"] = change.reason;
    row["flag"] = change.flag;
}

void fill(OrderedJson& row, const MissedRow& missed) {
    row["name"] = missed.name;
    row["reason"] = missed.reason;
    row["cure"] = missed.cure;
}

void fill(OrderedJson& row, const Hidden& hidden) {
    row["path"] = hidden.path;
    row["how"] = hidden.how;
    row["reason"] = hidden.reason;
    row["cure"] = hidden.cure;
}

template <typename Row>
void fill(OrderedJson& row, const std::pair<const std::string, Row>& named) {
    row["name"] = named.first;
    fill(row, named.second);
}

template <typename Rows>
OrderedJson rows_as_json(const Rows& rows) {
    OrderedJson list = OrderedJson::array();
    for (const auto& row : rows) fill(list.emplace_back(), row);
    return list;
}

OrderedJson run_json_of(const Report& report) {
    OrderedJson json = essentials(report);
    json["limits_enforced_by"] = report.end ? report.end->limits_enforced_by : "";
    return json;
}

}  // namespace

std::string as_run_json(const Report& report) {
    return inert_dump(run_json_of(report));
}

std::optional<std::string> key_at_odds(const Report& report, std::string_view run_json) {
    const auto [document, problem] = parse_json(run_json);
    const nlohmann::json& stored = *document;
    if (!problem.empty() || !stored.is_object()) return "";
    auto expected = nlohmann::json::parse(as_run_json(report));
    if (!report.covers_files) expected["limits_enforced_by"] = stored.value("limits_enforced_by", nlohmann::json());
    for (const auto& [key, value] : stored.items()) {
        if (!expected.contains(key)) return key;
    }
    // A key may be missing if its value would be empty, since an older cordon may not have written it.
    for (const auto& [key, value] : expected.items()) {
        if (stored.contains(key) ? stored[key] != value : !value.empty()) return key;
    }
    return std::nullopt;
}

std::string as_json(const Report& report) {
    OrderedJson json = essentials(report);
    json["complete"] = report.end.has_value();
    json["broken_chain"] = report.broken_chain.empty() ? OrderedJson() : OrderedJson(report.broken_chain);
    if (!report.altered_file.empty()) json["altered_file"] = report.altered_file;
    json["command"] = report.command;
    json["hosts"] = rows_as_json(report.hosts);
    json["refusals"] = rows_as_json(report.refusals);
    json["unlisted_refusals"] = report.unlisted_refusals;
    json["tools"] = rows_as_json(report.tools);
    json["programs"] = rows_as_json(report.programs);
    json["models"] = rows_as_json(report.models);
    json["changes"] = rows_as_json(report.changes);
    json["screened"] = rows_as_json(report.screened);
    json["kept_in"] = rows_as_json(report.blocked_from_leaving);
    json["hidden"] = rows_as_json(report.hidden);
    json["missed"] = rows_as_json(report.missed);
    json["faults"] = rows_as_json(report.faults);
    return inert_dump(json);
}

}  // namespace cordon::audit
