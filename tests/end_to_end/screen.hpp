#pragma once

#include "tests/end_to_end/helpers.hpp"

namespace cordon::test {

// A real terminal with an interactive bash in it, at which the test types.
class Screen {
public:
    explicit Screen(const Scene& scene);

    void type(std::string_view keys) const;
    // Reads until `text` appears after what was last waited for. Throws, with all that it saw, after 30 seconds of
    // silence.
    void wait_for(std::string_view text);
    // For a dialog that ignores the keys of its first moments.
    void type_until(std::string_view keys, std::string_view text);
    void resize(unsigned short rows, unsigned short columns) const;
    [[nodiscard]] const std::string& seen() const { return seen_; }

private:
    Fd master_;
    std::optional<Background> shell_;
    std::string seen_;
    std::size_t from_ = 0;
};

}  // namespace cordon::test
