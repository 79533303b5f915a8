#include <cstdint>
#include <cstdlib>

#include "workspace/git/config.hpp"
#include "workspace/scan/credentials.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace cordon::workspace;
    const std::string_view text(reinterpret_cast<const char*>(data), size);

    // What is written back means the same.
    const GitConfig config = GitConfig::parse(text);
    const GitConfig again = GitConfig::parse(config.format());
    if (!again.well_formed || again.settings != config.settings) std::abort();

    // Whatever surrounds it, a header is never shown.
    const GitConfig shown = GitConfig::parse(clean_git_config(config).value_or(std::string(text)));
    if (!shown.well_formed) std::abort();
    for (const GitSetting& setting : shown.settings) {
        if (setting.key == "extraheader" || setting.section == "credential") std::abort();
    }
    if (const auto npmrc = clean_npmrc(text); npmrc && npmrc->size() >= text.size()) std::abort();
    return 0;
}
