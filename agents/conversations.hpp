#pragma once

#include <functional>
#include <string>
#include <vector>

namespace cordon::agents {

// The ids of the conversations whose files match `pattern` below a home folder, the newest first. The agent wrote them,
// so only a UUID is taken from `id_of`.
std::vector<std::string> conversations_in(const std::string& home, std::string_view pattern,
                                          const std::function<std::string(const std::string& path)>& id_of);
// For a file whose name ends in its id, before ".jsonl".
std::string id_in_name(const std::string& path);

}  // namespace cordon::agents
