// Whatever the model says, the page that holds it has no mention, image, outside link, HTML, marker or command.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "tests/bot/words_property.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string fault = cordon::bot::fault_in_words({reinterpret_cast<const char*>(data), size});
    if (fault.empty()) return 0;
    std::fprintf(stderr, "the page has %s\n", fault.c_str());
    std::abort();
}
