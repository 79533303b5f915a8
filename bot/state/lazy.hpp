#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

namespace cordon::bot {

// A value that costs a request to GitHub, and so is read only when a decision first depends on it.
template <typename Value>
class Lazy {
public:
    Lazy(Value value = {}) : state_(std::make_shared<State>(State{std::move(value), {}})) {}

    static Lazy from(std::function<Value()> read) {
        Lazy lazy;
        *lazy.state_ = {std::nullopt, std::move(read)};
        return lazy;
    }

    const Value& operator*() const {
        if (!state_->value) state_->value = state_->read();
        return *state_->value;
    }
    [[nodiscard]] bool is_known() const { return state_->value.has_value(); }
    const Value* operator->() const { return &**this; }

private:
    struct State {
        std::optional<Value> value;
        std::function<Value()> read;
    };
    std::shared_ptr<State> state_;  // copies share it, so that they read once between them
};

}  // namespace cordon::bot
