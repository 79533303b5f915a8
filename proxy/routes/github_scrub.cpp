#include "proxy/routes/github_scrub.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/text.hpp"
#include "proxy/net/fault.hpp"

namespace cordon::proxy {
namespace {

constexpr std::array github_credential_keys{"temp_clone_token", "tempCloneToken"};
// A reply that contains none of these strings has nothing to scrub, and is not parsed.
constexpr std::array<std::string_view, 5> github_marks{"clone_token", "CloneToken", "_url\"", "\"private\"", "\\u00"};

class Scrubber {
public:
    explicit Scrubber(const std::vector<std::string>& scope) : scope_(scope) {}
    [[nodiscard]] bool changed() const { return changed_; }

    void scrub(nlohmann::json& value) {
        if (auto* items = value.get_ptr<nlohmann::json::array_t*>()) {
            changed_ |=
                std::erase_if(*items, [&](const nlohmann::json& item) { return is_foreign(Json::view_of(item)); }) > 0;
            for (nlohmann::json& item : *items) scrub(item);
        } else if (auto* members = value.get_ptr<nlohmann::json::object_t*>()) {
            for (const char* key : github_credential_keys) changed_ |= members->erase(key) > 0;
            for (auto& [key, member] : *members) scrub_member(key, member);
        }
    }

private:
    void scrub_member(std::string_view key, nlohmann::json& value) {
        const std::string_view text = Json::view_of(value).view();
        if (is_foreign(Json::view_of(value)) || (key == "parent_issue_url" && leads_out(text))) {
            value = nullptr;
            changed_ = true;
        } else if (key == "download_url" && contains(text, "token=")) {
            // A private file's raw address has a token of its own in the query.
            value = std::string(text.substr(0, text.find('?')));
            changed_ = true;
        } else {
            scrub(value);
        }
    }

    [[nodiscard]] bool in_scope(std::string_view repository) const {
        return std::ranges::find(scope_, lower(repository)) != scope_.end();
    }

    [[nodiscard]] bool leads_out(std::string_view url) const {
        const std::size_t start = url.find("/repos/");
        if (start == std::string_view::npos) return false;
        const auto parts = split(url.substr(start + 1), '/');
        return parts.size() >= 3 && !in_scope(std::string(parts[1]) + "/" + std::string(parts[2]));
    }

    [[nodiscard]] bool is_foreign_repository(const Json& value) const {
        const std::string_view name = value["full_name"].view();
        return !name.empty() && value["private"].is_true() && !in_scope(name);
    }

    // Whether this is a repository that must be hidden, or an issue, commit or event that comes from one.
    [[nodiscard]] bool is_foreign(const Json& value) const {
        if (!value.is_object()) return false;
        const Json& repository = value["repository"];
        if (is_foreign_repository(value) || is_foreign_repository(repository)) return true;
        if (repository["private"].is_false()) return false;
        return leads_out(value["repository_url"].view()) || leads_out(value["commit_url"].view());
    }

    const std::vector<std::string>& scope_;
    bool changed_ = false;
};

}  // namespace

void scrub_github_json(std::string& json, const std::vector<std::string>& scope) {
    const auto appears = [&](std::string_view part) {
        return ::memmem(json.data(), json.size(), part.data(), part.size()) != nullptr;
    };
    // A rendered file or a diff can come under a media type that ends in "+json".
    const bool other_text = json.starts_with('<') || json.starts_with("diff --git ") || json.starts_with("From ");
    if (other_text || std::ranges::none_of(github_marks, appears)) return;
    const auto [reply, problem] = parse_json(json, RepeatedKeys::last_wins);
    if (!problem.empty()) throw Fault(Fault::Kind::malformed, "its reply is not valid JSON");
    Scrubber scrubber(scope);
    scrubber.scrub(*reply);
    if (scrubber.changed()) json = reply->dump();
}

}  // namespace cordon::proxy
