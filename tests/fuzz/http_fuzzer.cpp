// A request that cordon accepts means the same once cordon has written it out again.
#include <cstdint>
#include <cstdlib>
#include <tuple>

#include "proxy/http/wire.hpp"
#include "proxy/net/fault.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace cordon::proxy;
    for (const Expecting expecting : {Expecting::request, Expecting::reply}) {
        std::string input(reinterpret_cast<const char*>(data), size);
        Head head;
        std::string body;
        try {
            const auto reader = MessageReader::make(expecting);
            if (!reader->take_head(input, head)) continue;
            reader->take_body(input, body);
        } catch (const Fault&) {
            continue;
        }
        if (body.size() > size) std::abort();
        head.remove_hop_fields();
        std::string written;
        append_head(written, head);
        Head again;
        if (!MessageReader::make(expecting)->take_head(written, again) || !written.empty()) std::abort();
        const auto meaning = [](const Head& one) {
            return std::tuple(one.method, one.target, one.status, one.fields.size());
        };
        if (meaning(again) != meaning(head)) std::abort();
    }
    return 0;
}
