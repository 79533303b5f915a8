#pragma once

#include <cstddef>

namespace cordon::model {

// A request starts only if some budget would remain even if every request under way cost its maximum. So the budget
// is overshot by one request at most, and a first request can start however much it might cost.
class Budget {
public:
    enum class Answer { go, wait, spent };

    explicit Budget(double limit_usd) : limit_(limit_usd) {}

    // After `go`, settle() must follow. After `wait`, ask again when another request has settled.
    Answer reserve(double most_usd) {
        if (spent_ >= limit_) return Answer::spent;
        if (under_way_ > 0 && spent_ + reserved_ >= limit_) return Answer::wait;
        ++under_way_;
        reserved_ += most_usd;
        return Answer::go;
    }

    void settle(double most_usd, double cost_usd) {
        reserved_ = --under_way_ == 0 ? 0 : reserved_ - most_usd;
        spent_ += cost_usd;
    }

private:
    double limit_;
    double spent_ = 0;
    double reserved_ = 0;
    std::size_t under_way_ = 0;
};

}  // namespace cordon::model
