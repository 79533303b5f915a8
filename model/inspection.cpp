#include "model/inspection.hpp"

#include <algorithm>
#include "base/text.hpp"
#include "policy/rules/tools.hpp"

namespace cordon::model {
namespace {

// These bound and estimate a request's tokens for the budget. Text never has more tokens than bytes, but a small file
// can be a large image or a long PDF.
constexpr std::uint64_t largest_context = 1'000'000;
constexpr std::uint64_t longest_reply = 128'000;
constexpr std::uint64_t tokens_for_an_image = 5'000;
constexpr std::uint64_t tokens_for_a_usual_image = 1'600;
constexpr std::uint64_t bytes_in_a_token_of_pdf = 50;
constexpr std::uint64_t tokens_the_api_adds = 1'000;

}  // namespace

Inspection::Inspection(const policy::Policy& policy, std::string_view model)
    : request_{.model = std::string(model)}, policy_(policy) {
    if (!model.empty()) require_model(model);
}

Request Inspection::run(std::string_view body) {
    bool is_object = false;
    const auto problem = walk_json(body, [&](const JsonItem& item) {
        if (item.path.empty()) is_object = item.kind == JsonItem::Kind::object;
        return item.path.empty() ? is_object : visit(item);
    });
    if (problem) malformed("the body " + *problem);
    if (!is_object) malformed("the body is not a JSON object");
    if (request_.model.empty()) malformed("the request names no model");
    at_end();

    const std::uint64_t text = body.size() - std::min<std::uint64_t>(body.size(), image_bytes_ + document_bytes_);
    request_.most_input_tokens =
        document_bytes_ > 0 ? largest_context
                            : std::min(largest_context, text + images_ * tokens_for_an_image + tokens_the_api_adds);
    request_.likely_input_tokens =
        std::min(largest_context, text / bytes_in_a_token + images_ * tokens_for_a_usual_image +
                                      document_bytes_ / bytes_in_a_token_of_pdf);
    request_.most_output_tokens = output_limit_.value_or(longest_reply) * replies_;
    request_.verdict = refusal_.value_or(policy::Verdict{true, "the model route"});
    return std::move(request_);
}

void Inspection::malformed(std::string reason) {
    if (!std::exchange(request_.malformed, true)) refusal_ = {false, std::move(reason)};
}

void Inspection::require(policy::Verdict verdict) {
    if (!refusal_ && !verdict.allowed) refusal_ = std::move(verdict);
}

void Inspection::require_model(std::string_view name) {
    if (!policy::judge_model(policy_, plain_model_name(name)).allowed) require(policy::judge_model(policy_, name));
}

void Inspection::require_feature(std::string_view feature, std::string_view name) {
    request_.unbounded = true;
    if (!refusal_) require(policy::judge_api_feature(policy_, feature, name));
}

// An API may have several names for the limit, so the highest counts.
void Inspection::limit_output(const JsonItem& item) {
    if (item.number >= 1)
        output_limit_ = std::max(output_limit_.value_or(0), static_cast<std::uint64_t>(std::min(item.number, 1e9)));
}

void Inspection::count_replies(const JsonItem& item) {
    if (item.kind == JsonItem::Kind::string) request_.unbounded = true;
    replies_ = std::max(replies_, static_cast<std::uint64_t>(std::clamp(item.number, 1.0, 1e6)));
}

void Inspection::count_file(std::string_view media_type, std::uint64_t size) {
    if (media_type.starts_with("text/")) return;
    const bool is_image = media_type.starts_with("image/");
    (is_image ? image_bytes_ : document_bytes_) += size;
    images_ += is_image ? 1 : 0;
}

std::string folded_key(std::string_view key) {
    constexpr std::size_t longest_known_key = 32;
    return key.size() <= longest_known_key ? lower(key) : "";
}

}  // namespace cordon::model
