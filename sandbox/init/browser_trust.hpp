#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace cordon::sandbox {

bool is_chromium(std::string_view path);

// Chromium takes extra authorities only from a database in the home folder. That is put there when it first starts, so
// that other runs keep an empty home.
class BrowserTrust {
public:
    BrowserTrust(std::string home, std::string database) : home_(std::move(home)), database_(std::move(database)) {}

    void install_once();

private:
    std::string home_;
    std::string database_;
};

}  // namespace cordon::sandbox
