#pragma once

#include <memory>
#include <string>
#include <string_view>

struct z_stream_s;

namespace cordon::proxy {

// Decodes a gzip or deflate body a bounded piece at a time, however much it expands. Bad data throws a Fault.
class Inflater {
public:
    Inflater();
    Inflater(const Inflater&) = delete;
    Inflater& operator=(const Inflater&) = delete;
    ~Inflater();

    // Takes from the front of `input` and appends to `output`. Returns true if it must be called again for more.
    bool step(std::string& input, std::string& output);
    // Throws if the data stopped short.
    void finish() const;

private:
    std::unique_ptr<z_stream_s> state_;
    bool whole_ = true;
};

}  // namespace cordon::proxy
