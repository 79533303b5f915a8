#pragma once

#include "model/framing.hpp"

namespace cordon::model {

// AWS's binary event stream, in which each "chunk" holds one event in base64.
class AwsEventStream final : public Framing {
public:
    void pass(std::string& piece, bool last, const Check& check) override;
    [[nodiscard]] std::string error_event(const std::string& error) const override;

private:
    std::string unread_;
};

}  // namespace cordon::model
