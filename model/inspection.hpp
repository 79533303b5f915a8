#pragma once

#include <optional>
#include <string>
#include <string_view>
#include "model/json_walk.hpp"
#include "model/protocol.hpp"

namespace cordon::model {

// What every protocol's check of a request shares. It reads the body in one pass, and keeps the first refusal.
class Inspection {
public:
    virtual ~Inspection() = default;

    Request run(std::string_view body);

protected:
    // `model` is the one that the target names, if it does.
    Inspection(const policy::Policy& policy, std::string_view model);

    // Returns false to skip what is inside the item.
    virtual bool visit(const JsonItem& item) = 0;
    virtual void at_end() {}

    void malformed(std::string reason);
    void require_model(std::string_view name);
    // For something that the API would do by itself. `name` is what "tools" must have, and `feature` the request's
    // word.
    void require_feature(std::string_view feature, std::string_view name);
    void require_feature(std::string_view name) { require_feature(name, name); }
    void limit_output(const JsonItem& item);
    void count_replies(const JsonItem& item);
    // For a file in base64, of `size` bytes. It costs by its pixels or pages, rather than by those.
    void count_file(std::string_view media_type, std::uint64_t size);

    Request request_;

private:
    void require(policy::Verdict verdict);

    const policy::Policy& policy_;
    std::optional<policy::Verdict> refusal_;
    std::optional<std::uint64_t> output_limit_;
    std::uint64_t replies_ = 1;
    std::uint64_t image_bytes_ = 0;
    std::uint64_t document_bytes_ = 0;
    std::uint64_t images_ = 0;
};

// Lower-cases a key, as some gateways ignore case. A key too long to be one that is checked gives "", to save a copy.
std::string folded_key(std::string_view key);

}  // namespace cordon::model
