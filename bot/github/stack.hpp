#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/commands/job.hpp"
#include "bot/github/git.hpp"
#include "bot/github/reader.hpp"

namespace cordon::bot {

struct Layer {
    Id number = 0;
    std::string branch;
    std::string head;
    std::string base_branch;
    std::optional<std::size_t> parent;  // an index into Stack::layers; the bottom has none
    std::string old_base;               // the layer's own commits are those after this
};

// Pull requests that build on one another. A lone one is a stack of one.
struct Stack {
    std::string onto_branch;
    std::string onto;
    std::vector<Layer> layers;  // each after its parent

    // Lists every layer and its head, so that post can tell whether the stack changed after analyze read it.
    [[nodiscard]] std::string signature() const;
};

// Finds the stack around the job's pull request, and fetches it into `git`.
Stack read_stack(const Job& job, Reader& reader, const Git& git);

}  // namespace cordon::bot
