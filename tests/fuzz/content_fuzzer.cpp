// What cordon reads in a file's content: archives, credential files and manifests.
#include <cstdint>
#include <cstdlib>

#include "workspace/diff/archives.hpp"
#include "workspace/diff/manifests.hpp"
#include "workspace/scan/file_kinds.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace cordon::workspace;
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    constexpr std::size_t limit = 1 << 16;
    if (all_compressed_in(text, limit).size() > 4 * (limit + size)) std::abort();
    if (!kind_of_credential(text).empty() && size < 10) std::abort();
    for (const char* name : {"package.json", "package-lock.json", "pyproject.toml", "requirements.txt", "yarn.lock"}) {
        flag_for_change(name, "", text);
        if (!flag_for_change(name, text, text).empty()) std::abort();
    }
    return 0;
}
