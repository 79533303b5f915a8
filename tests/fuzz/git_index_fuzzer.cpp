#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "workspace/git/index.hpp"
#include "workspace/tree/digests.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace cordon::workspace;
    const std::string input(reinterpret_cast<const char*>(data), size);
    // A second index in the input is the shared half of a split one.
    const std::size_t second = std::min(input.find("DIRC", 4), size);
    const auto read_beside = [&](const std::string&) { return input.substr(second); };
    for (const std::size_t id_bytes : {sha1_bytes, sha256_bytes}) {
        const TrackedPaths before(input.substr(0, second), id_bytes, read_beside);
        const std::string& index = before.bytes();
        const IndexEdits edits{cordon::Ids{70000, 70001}, {"d"}};
        const auto edited = edited_index(index, id_bytes, edits);
        if (!edited) continue;

        // An edit moves nothing, keeps the paths, and leaves nothing more to edit.
        const TrackedPaths after(*edited, id_bytes, read_beside);
        if (edited->size() != index.size() || edited_index(*edited, id_bytes, edits)) std::abort();
        if ((before.find("a") == nullptr) != (after.find("a") == nullptr) ||
            before.has_below("d") != after.has_below("d"))
            std::abort();
    }
    return 0;
}
