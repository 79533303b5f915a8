#pragma once

#include <array>
#include <optional>
#include <string>
#include "base/screen.hpp"

namespace cordon::proxy {

// The secrets that come to the proxy during a run: from a file that was replaced, or from a provider.
class LiveSecrets {
public:
    // The proxy cannot open files itself. `opener` is a socket that answers a path with an OpenedSecret, or -1.
    LiveSecrets(int opener, Screen& tokens, std::array<Screen*, 2> other_screens)
        : opener_(opener), tokens_(tokens), other_screens_(other_screens) {}

    // The file's content as it is now, or nothing if it cannot be opened.
    [[nodiscard]] std::optional<Secret> read(const std::string& path) const;
    // From now on, the token is screened like any other.
    void manage(const std::string& name, std::string_view token);
    [[nodiscard]] const Screen& tokens() const { return tokens_; }

private:
    int opener_;
    Screen& tokens_;
    std::array<Screen*, 2> other_screens_;
};

}  // namespace cordon::proxy
