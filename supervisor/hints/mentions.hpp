#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::supervisor {

// What a failed command's words and output name. The text is the agent's, so all of this is only a guess.
struct Mentions {
    std::vector<std::string> paths;          // as written, on a line that complains
    std::vector<std::string> written_paths;  // on a line about a read-only file system
    std::vector<std::string> created_paths;  // on a line about a file that could not be made
    std::set<std::string> missing_programs;  // the words of a line about a missing command
    std::set<std::uint16_t> local_ports;     // on a line about a refused connection
    std::set<std::string> words;             // all that could be a variable's name
    bool has_complaint = false;
    bool read_only = false;
    bool nested_sandbox = false;
    bool reserves_space = false;
    bool file_too_large = false;

    void add_output(std::string_view text);
    // For a command, or a file that points elsewhere: each path counts.
    void add_text(std::string_view text);
};

}  // namespace cordon::supervisor
