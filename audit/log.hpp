#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "audit/records.hpp"
#include "base/fd.hpp"

namespace cordon::audit {

using Record =
    std::variant<Start, Phase, Request, Response, Dns, Connect, Tool, Exec, Change, Hidden, Missed, Screened, End>;

// Appends hash-chained records. The supervisor writes first, then the proxy through its own Log, then the
// supervisor again.
class Log {
public:
    // `file` must be open for reading and appending. If it already holds records, call take_over() before append().
    explicit Log(Fd file);

    // Writes the record and returns its sequence number. Throws if it cannot be written, and the run must then stop.
    std::uint64_t append(const Record& record);
    // Continues after the records that another process added. If that process died mid-line, the line is dropped.
    void take_over();

    // The SHA-256 of the last line.
    [[nodiscard]] const std::string& digest() const { return digest_; }
    [[nodiscard]] int fd() const { return file_.get(); }

private:
    Fd file_;
    std::uint64_t next_seq_ = 0;
    std::string digest_;
    std::string line_;  // reused, to avoid an allocation for each record
    bool torn_ = false;
};

}  // namespace cordon::audit
