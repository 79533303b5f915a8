#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "sandbox/linux/locked_folder.hpp"

namespace cordon::supervisor {

// A bounded folder of sealed layers, which runs side by side can share. An entry is found by its label, which is
// written last, so a killed run leaves nothing that counts. Whoever makes or uses an entry holds a lock on it.
class LayerStore {
public:
    struct Bounds {
        std::size_t entries;
        std::uint64_t bytes;
        std::chrono::seconds unused_for;
    };
    struct Listed {
        std::string path;
        std::string label;  // empty if the entry is unfinished
        std::uint64_t bytes = 0;
        std::pair<time_t, long> used;
    };

    explicit LayerStore(std::string folder) : folder_(std::move(folder)) {}

    // The most recently used come first.
    [[nodiscard]] std::vector<Listed> list() const;
    // Returns nothing if the entry has just been removed.
    static std::optional<sandbox::LockedFolder> open(const Listed& entry);
    static void note_use(const sandbox::LockedFolder& entry);

    [[nodiscard]] sandbox::LockedFolder begin() const;
    static void add_file(const sandbox::LockedFolder& entry, const char* name, int content);
    static void publish(const sandbox::LockedFolder& entry, const std::string& label, std::uint64_t bytes);

    // These leave alone what is in use.
    static bool remove(const Listed& entry);
    void expire(const Bounds& bounds) const;

private:
    std::string folder_;
};

}  // namespace cordon::supervisor
