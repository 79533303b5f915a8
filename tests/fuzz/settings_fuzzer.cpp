#include <cstdint>
#include <cstdlib>

#include "base/text.hpp"
#include "workspace/scan/settings_text.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    for (const char* name : {"config.toml", "gradle.properties", "init.gradle"}) {
        if (cordon::contains(cordon::workspace::clean_settings(name, text), "\r")) std::abort();
    }
    return 0;
}
