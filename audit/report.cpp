#include "audit/report.hpp"

#include <fmt/core.h>

#include <array>
#include <list>
#include <set>

#include <algorithm>
#include "audit/chain.hpp"
#include "audit/results.hpp"
#include "audit/wording.hpp"
#include "policy/rules/background.hpp"
#include "policy/rules/bundles.hpp"

namespace cordon::audit {
namespace {

constexpr std::size_t longest_field = 1024;
constexpr std::size_t most_arguments = 64;
constexpr std::uint64_t payment_required = 402;

std::string field(const Json& entry, std::string_view name) {
    return shortened(entry[name].view(), longest_field);
}

// Operators paste a cure into a shell, so it is rebuilt from the remedies, properly quoted, if the record has any.
std::string cure_in(const Json& entry) {
    const policy::Remedies remedies = remedies_of(entry);
    const std::string cure = remedies.empty() ? entry["cure"].text() : policy::cure_of(remedies);
    // A cure that is too long is dropped, because cutting it could leave a quote open.
    return cure.size() <= longest_field ? cure : "";
}

bool is_registry(const std::string& host) {
    const auto bundle = policy::bundle_allowing({"GET", {host}, "/"});
    return bundle && std::ranges::count(policy::bundle_rules(*bundle), host, &policy::NetworkRule::host) > 0;
}

bool is_background(const Json& entry) {
    const std::string_view event = event_of(entry);
    if (event == "dns") return policy::is_background_call(entry["name"].view(), "");
    return event == "request" && policy::is_background_call(entry["host"].view(), entry["path"].view());
}

class Tallier {
public:
    void add(const Line& line) {
        const Json& entry = line.entry;
        if (!entry.is_object() || !line.whole) return;
        ++report_.counts.records;
        report_.last_time = entry["time"].view().substr(0, longest_field);
        const std::string_view event = event_of(entry);
        if (event == "request") return attempt(entry, report_.counts.requests, traffic(entry).requests);
        if (event == "response") return response(entry);
        if (event == "exec") return attempt(entry, report_.counts.programs, report_.programs[field(entry, "name")]);
        if (event == "tool") return tool(entry);
        if (event == "dns") return attempt(entry, report_.counts.lookups, lookups_);
        if (event == "connect") return attempt(entry, report_.counts.connections, traffic(entry).requests);
        if (event == "change") return change(entry);
        if (event == "hidden") return hidden(entry);
        if (event == "missed") return missed(entry);
        if (event == "screened") return screened(entry);
        if (event == "phase") phase_ = entry["name"].view() == Phase::agent ? "" : field(entry, "name");
        if (event == "start") return start(entry);
        if (event == "end") return end(entry);
    }

    Report finish() && {
        report_.refusals.assign(first_refusals_.begin(), first_refusals_.end());
        report_.refusals.insert(report_.refusals.end(), later_refusals_.begin(), later_refusals_.end());
        // A refused look-up is dropped if a request or connection to the same host was refused too, or if it is of a
        // public registry, whose name tells nothing and which some tools look up before they know that they need it.
        std::set<std::string> explained;
        for (const RefusalRow& refusal : report_.refusals) {
            if (refusal.event != "dns") explained.insert(refusal.host);
        }
        std::erase_if(report_.refusals, [&](const RefusalRow& refusal) {
            const bool repeats =
                refusal.event == "dns" && (explained.contains(refusal.host) || is_registry(refusal.host));
            if (repeats) report_.counts.refused -= refusal.count;
            return repeats;
        });
        return std::move(report_);
    }

private:
    // Allowed hosts get a higher row limit, so that a flood of refused names cannot hide one.
    Traffic& traffic(const Json& entry) {
        return report_.hosts.row(field(entry, "host"), entry["verdict"].view() == "allow" ? 2 * most_rows : most_rows);
    }

    void start(const Json& entry) {
        report_.command.clear();
        for (const std::string_view argument : entry["command"].texts()) {
            const bool full = report_.command.size() == most_arguments;
            report_.command.push_back(full ? "..." : shortened(argument, longest_field));
            if (full) break;
        }
        report_.mode = field(entry["policy"], "mode");
        report_.workspace = field(entry["policy"], "workspace");
        report_.model_credential = field(entry, "model_credential");
        report_.github_credential = field(entry, "github_credential");
        for (const std::string_view name : entry["agent_held"].texts()) {
            if (report_.agent_held.size() < most_rows) report_.agent_held.push_back(shortened(name, longest_field));
        }
        report_.continues = field(entry, "continues");
        report_.has_check = entry["policy"].has("check");
        report_.started = field(entry, "time");
    }

    void attempt(const Json& entry, std::uint64_t& total, Uses& uses) {
        ++total;
        ++(is_refused(entry) ? uses.refused : uses.allowed);
        if (is_refused(entry) && !is_background(entry)) refuse(entry);
    }

    void tool(const Json& entry) {
        Uses& uses = report_.tools[field(entry, "name")];
        if (entry.has("overrules") && uses.allowed > 0) {
            --uses.allowed;
            --report_.counts.tools;
        }
        attempt(entry, report_.counts.tools, uses);
    }

    void refuse(const Json& entry) {
        ++report_.counts.refused;
        out_of_budget_ |= entry["status"].count() == payment_required;
        const std::string event(event_of(entry));
        const std::string host = field(entry, event == "dns" ? "name" : "host");
        const std::string key =
            fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}", phase_, field(entry, "method"), host, entry["port"].count(),
                        field(entry, "name"), field(entry, "reason"), field(entry, "cure"));
        // Each kind of event has its own row limit, so that a flood of look-ups cannot crowd out a refused tool.
        auto& places = refusal_places_[event];
        auto place = places.find(key);
        if (place == places.end()) {
            if (places.size() == most_rows) {
                ++report_.unlisted_refusals;
                return;
            }
            auto& list = places.size() < 2 ? first_refusals_ : later_refusals_;
            list.push_back({event, host, shortened(subject_of(entry), longest_field), field(entry, "reason"),
                            cure_in(entry), 0, phase_});
            place = places.emplace(key, &list.back()).first;
        }
        ++place->second->count;
    }

    void response(const Json& entry) {
        Traffic& host = traffic(entry);
        host.bytes_sent += entry["bytes_sent"].count();
        host.bytes_received += entry["bytes_received"].count();
        for (const std::string_view secret : entry["screened"].texts())
            ++report_.screened[secret.substr(0, longest_field)];
        if (entry.has("error")) {
            const std::string name = field(entry, "host") + ":";
            const std::string error = field(entry, "error");
            ++report_.faults[error.starts_with(name) ? error : name + " " + error];
        }
        if (!entry.has("model")) return;
        Spending& model = report_.models[field(entry, "model")];
        ++model.replies;
        model.usage.input_tokens += entry["input_tokens"].count();
        model.usage.output_tokens += entry["output_tokens"].count();
        model.usage.cache_read_tokens += entry["cache_read_tokens"].count();
        model.usage.cache_write_tokens += entry["cache_write_tokens"].count();
        model.usage.cost_usd += entry["cost_usd"].amount();
        model.usage.price_guessed |= entry["price_guessed"].is_true();
        report_.cost_usd += entry["cost_usd"].amount();
    }

    void change(const Json& entry) {
        const std::string fate = field(entry, "fate");
        Counts& counts = report_.counts;
        std::uint64_t& count = fate == "accepted"   ? counts.accepted
                               : fate == "withheld" ? counts.withheld
                                                    : counts.dropped;
        if (++count > most_rows && (!entry.has("flag") || ++late_flags_ > most_rows)) return;
        report_.changes.push_back(
            {field(entry, "path"), field(entry, "kind"), fate, field(entry, "reason"), field(entry, "flag")});
    }

    void hidden(const Json& entry) {
        ++report_.counts.hidden;
        const auto total = report_.hidden_totals.find(entry["how"].view());
        if (total == report_.hidden_totals.end() || ++total->second > most_rows) return;
        report_.hidden.push_back(
            {field(entry, "path"), field(entry, "how"), field(entry, "reason"), field(entry, "cure")});
    }

    void missed(const Json& entry) {
        MissedRow row{field(entry, "name"), field(entry, "reason"), cure_in(entry)};
        if (report_.missed.size() < most_rows && std::ranges::count(report_.missed, row) == 0)
            report_.missed.push_back(std::move(row));
    }

    void screened(const Json& entry) {
        ++report_.blocked_from_leaving[field(entry, "secret") + " out of " + field(entry, "place")];
    }

    void end(const Json& entry) {
        report_.end = {field(entry, "outcome"), static_cast<int>(entry["exit"].count()), entry["applied"].is_true(),
                       field(entry, "message"), field(entry, "limits_enforced_by")};
        if (entry.has("setup")) report_.end->setup = setup_from(entry["setup"]);
        if (entry.has("check")) report_.end->check = check_from(entry["check"]);
        const Json files = entry["files"];
        report_.covers_files = files.is_object();
        for (const std::string_view name : files.keys())
            report_.end->files.push_back({std::string(name), field(files, name)});
        // The supervisor sees only that the command failed; the proxy's records say why.
        std::string& outcome = report_.end->outcome;
        if (out_of_budget_ && (outcome == "failed" || outcome == "no_result")) outcome = "budget";
    }

    Report report_;
    Uses lookups_;
    std::string phase_;
    // The short reports show only a few refusals, so the first two of each kind of event are listed first.
    std::list<RefusalRow> first_refusals_;
    std::list<RefusalRow> later_refusals_;
    std::map<std::string, std::map<std::string, RefusalRow*>> refusal_places_;
    std::size_t late_flags_ = 0;
    bool out_of_budget_ = false;
};

}  // namespace

std::string subject_of(const Json& entry) {
    const std::string_view event = event_of(entry);
    const std::string_view host = entry["host"].view();
    const std::uint64_t port = entry["port"].count();
    if (event == "request") {
        const std::string_view scheme = port == 443 ? "https://" : port == 80 ? "http://" : "";
        const std::string suffix = scheme.empty() && port != 0 ? fmt::format(":{}", port) : "";
        return fmt::format("{} {}{}{}{}", entry["method"].view(), scheme, host, suffix, entry["path"].view());
    }
    if (event == "connect") return fmt::format("connection to {}:{}", host, port);
    const std::string_view noun = event == "dns" ? "look-up of" : event == "exec" ? "program" : event;
    return fmt::format("{} {}", noun, entry["name"].view());
}

Report tally_log(int log, const std::function<void(const Line&)>& also) {
    Tallier tallier;
    read_log(log, [&](const Line& line) {
        tallier.add(line);
        if (also) also(line);
    });
    return std::move(tallier).finish();
}

Report tally_and_check_log(int log, const std::function<void(const Line&)>& also) {
    Chain chain;
    Report report = tally_log(log, [&](const Line& line) {
        chain.add(line);
        if (also) also(line);
    });
    report.digest = chain.digest();
    report.broken_chain = chain.first_break();
    return report;
}

CheckedLog check_log(int log, const std::optional<std::string>& digest) {
    Chain chain;
    CheckedLog checked{tally_log(log, [&](const Line& line) { chain.add(line); })};
    checked.report.digest = chain.digest();
    checked.fault = chain.fault(digest);
    return checked;
}

}  // namespace cordon::audit
