// A policy is refused with its place on one inert line, or else it is JSON, and passes no managed token.
#include <algorithm>
#include <boost/json/parse.hpp>
#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"
#include "policy/config/presets.hpp"
#include "policy/config/resolve.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace cordon;
    const std::string text(reinterpret_cast<const char*>(data), size);
    policy::Policy resolved;
    try {
        resolved = policy::resolve({"/w", policy::PolicyFile{"/w/p", text}}, Environment({"HOME=/h"}));
    } catch (const Error& error) {
        const std::string message = error.what();
        if (!message.starts_with("/w/p:") || printable(message) != message) std::abort();
        return 0;
    }
    // The library, reading in one piece and with its own idea of a comment, must agree. It knows no CR as a line's end.
    boost::json::parse_options options;
    options.allow_comments = options.allow_trailing_commas = true;
    std::string lines(text.substr(text.find_first_not_of("\xef\xbb\xbf")));
    std::ranges::replace(lines, '\r', '\n');
    const bool is_fix = boost::json::parse(lines, {}, options).as_object()["mode"] == "fix";
    if ((boost::json::parse(policy::to_json(resolved)).at("mode") == "fix") != is_fix) std::abort();

    const auto is_managed = [](const std::string& name) {
        return std::ranges::count(policy::managed_variables, name) > 0;
    };
    for (const policy::PassedVariable& variable : resolved.env) {
        if (is_managed(variable.name)) std::abort();
    }
    for (const policy::NetworkRule& rule : resolved.network) {
        if (rule.secret && is_managed(rule.secret->env)) std::abort();
    }
    if (resolved.files.protect.back() != "/p") std::abort();
    return 0;
}
