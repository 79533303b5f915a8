#include "proxy/recorder.hpp"

#include <sys/stat.h>

#include "audit/wording.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace cordon::proxy {
namespace {

constexpr std::uint64_t records_between_size_checks = 32;

// Masks each field that holds text from the agent or an upstream.
struct RecordMasker {
    const Screen& screen;
    policy::Phase phase;

    void mask_one(std::string& text) const {
        SecretNames ignored;
        screen.mask(text, ignored);
    }
    void mask_one(policy::Verdict& verdict) const {
        mask_one(verdict.reason);
        policy::fit_to_phase(verdict.remedies, phase);
        for (policy::Remedy& remedy : verdict.remedies) mask_one(remedy.value);
    }
    template <typename... Parts>
    void mask(Parts&... parts) const {
        (mask_one(parts), ...);
    }
    void operator()(audit::Request& record) const { mask(record.method, record.host, record.path, record.verdict); }
    void operator()(audit::Response& record) const {
        mask(record.host, record.error);
        if (record.usage) mask(record.usage->model);
    }
    void operator()(audit::Dns& record) const { mask(record.name, record.verdict); }
    void operator()(audit::Connect& record) const { mask(record.host, record.verdict); }
    // The input is shortened only after masking, since a token cut in half would not be recognised.
    void operator()(audit::Tool& record) const {
        constexpr std::size_t longest_input = 2000;
        mask(record.name, record.verdict, record.input);
        record.input = audit::shortened(record.input, longest_input);
    }
    void operator()(audit::Exec& record) const {
        mask(record.name, record.verdict);
        for (std::string& argument : record.arguments) mask(argument);
    }
    void operator()(auto&) const {}
};

}  // namespace

std::uint64_t Recorder::add(audit::Record record) {
    std::visit(RecordMasker{screen_, phase_}, record);
    const std::uint64_t seq = log_.append(record);
    if (seq % records_between_size_checks == 0) check_size();
    return seq;
}

// Throws only once: what is already under way must still be recorded while the run stops.
void Recorder::check_size() {
    struct stat status{};
    check(::fstat(log_.fd(), &status), "cannot read the audit log's size");
    if (full_ || static_cast<std::uint64_t>(status.st_size) <= largest_log_) return;
    full_ = true;
    fail("stopped the run: the audit log passed its limit of {}", human_bytes(largest_log_));
}

}  // namespace cordon::proxy
