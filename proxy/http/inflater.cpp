#include "proxy/http/inflater.hpp"

#include <zlib.h>

#include "base/error.hpp"
#include "proxy/net/fault.hpp"

namespace cordon::proxy {

Inflater::Inflater() : state_(std::make_unique<z_stream>()) {
    constexpr int gzip_or_zlib = MAX_WBITS + 32;
    if (inflateInit2(state_.get(), gzip_or_zlib) != Z_OK) fail("zlib is out of memory");
}

Inflater::~Inflater() {
    inflateEnd(state_.get());
}

bool Inflater::step(std::string& input, std::string& output) {
    constexpr unsigned step_size = 32 << 10;
    if (whole_ && input.empty()) return false;
    const std::size_t before = output.size();
    output.resize(before + step_size);
    state_->next_in = reinterpret_cast<Bytef*>(input.data());
    state_->avail_in = static_cast<uInt>(input.size());
    state_->next_out = reinterpret_cast<Bytef*>(output.data() + before);
    state_->avail_out = step_size;
    const int result = inflate(state_.get(), Z_SYNC_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
        throw Fault(Fault::Kind::malformed, "its compressed reply is corrupt");
    }
    input.erase(0, input.size() - state_->avail_in);
    output.resize(output.size() - state_->avail_out);
    // A gzip body may be several members in a row.
    whole_ = result == Z_STREAM_END;
    if (whole_) inflateReset(state_.get());
    return !input.empty() || state_->avail_out == 0;
}

void Inflater::finish() const {
    if (!whole_) throw Fault(Fault::Kind::broken, "its compressed reply stops short");
}

}  // namespace cordon::proxy
