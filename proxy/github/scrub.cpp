#include "proxy/github/scrub.hpp"

#include <algorithm>
#include <array>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/serialize.hpp>
#include <cstring>

#include "base/text.hpp"
#include "proxy/fault.hpp"
#include "proxy/json.hpp"

namespace cordon::proxy {
namespace {

constexpr std::array<std::string_view, 2> github_credential_keys{"temp_clone_token", "tempCloneToken"};
// Text with none of these needs no parsing.
constexpr std::array<std::string_view, 5> github_telltales{"clone_token", "CloneToken", "_url\"", "\"private\"",
                                                           "\\u00"};

class Scrubber {
public:
    explicit Scrubber(const std::vector<std::string>& scope) : scope_(scope) {}
    [[nodiscard]] bool changed() const { return changed_; }

    void scrub(boost::json::value& value) {
        if (auto* array = value.if_array()) {
            const auto foreign = [&](const boost::json::value& element) { return is_foreign(element); };
            auto* kept_end = std::remove_if(array->begin(), array->end(), foreign);
            changed_ |= kept_end != array->end();
            array->erase(kept_end, array->end());
            for (boost::json::value& element : *array) scrub(element);
        } else if (auto* object = value.if_object()) {
            for (const std::string_view key : github_credential_keys) changed_ |= object->erase(key) > 0;
            for (auto& entry : *object) scrub_member(entry.key(), entry.value());
        }
    }

private:
    void scrub_member(std::string_view key, boost::json::value& value) {
        if (is_foreign(value) || (key == "parent_issue_url" && value.is_string() && leads_out(value.get_string()))) {
            value = nullptr;
            changed_ = true;
        } else if (key == "download_url" && value.is_string() && contains(value.get_string(), "token=")) {
            // A private file's raw address has a token of its own in the query.
            boost::json::string& url = value.get_string();
            url.resize(std::min(url.find('?'), url.size()));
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

    [[nodiscard]] bool is_foreign_repository(const boost::json::value& value) const {
        const std::string_view name = text_member(value, "full_name");
        return !name.empty() && member(value, "private") == true && !in_scope(name);
    }

    // A repository, or an issue, a commit or an event that says which repository it is from.
    [[nodiscard]] bool is_foreign(const boost::json::value& value) const {
        if (!value.is_object()) return false;
        const boost::json::value& repository = member(value, "repository");
        if (is_foreign_repository(value) || is_foreign_repository(repository)) return true;
        if (member(repository, "private") == false) return false;
        return leads_out(text_member(value, "repository_url")) || leads_out(text_member(value, "commit_url"));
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
    if (other_text || std::ranges::none_of(github_telltales, appears)) return;
    boost::json::monotonic_resource memory(json.size() * 2);
    auto reply = parse_json(json, &memory);
    if (!reply) throw Fault(Fault::Kind::malformed, "its reply is not valid JSON");
    Scrubber scrubber(scope);
    scrubber.scrub(*reply);
    if (scrubber.changed()) json = boost::json::serialize(*reply);
}

}  // namespace cordon::proxy
