#pragma once

#include <string>
#include <vector>
#include "bot/commands/effects.hpp"

namespace cordon::bot {

struct Pictures {
    std::vector<FileChange> files;  // each has a plain name, which ends as its content says
    std::vector<std::string> left_out;
};

// Takes the PNG and JPEG files, within the limits, from a folder that hostile code filled.
Pictures pictures_in(const std::string& folder);
// Returns "png" or "jpg" if the bytes are one whole picture of that kind and nothing more, and else nothing.
std::string_view kind_of_picture(std::string_view bytes);

}  // namespace cordon::bot
