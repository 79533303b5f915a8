#include "base/wire.hpp"

#include <gtest/gtest.h>

namespace cordon {
namespace {

struct Sample {
    int number = 0;
    std::optional<std::string> text;
    std::vector<std::vector<std::uint64_t>> lists;

    bool operator==(const Sample&) const = default;
};

const Sample sample{-5, std::string("a\0b", 3), {{}, {0, 127, 128, UINT64_MAX}}};

TEST(Wire, AValueComesBackAsItWent) {
    EXPECT_EQ(wire::decode<Sample>(wire::encode(sample)), sample);
    EXPECT_EQ(wire::decode<Sample>(wire::encode(Sample())), Sample());
}

TEST(Wire, BytesThatAreTooFewOrTooManyAreRefused) {
    const std::string bytes = wire::encode(sample);
    for (std::size_t size = 0; size < bytes.size(); ++size)
        EXPECT_THROW(wire::decode<Sample>(bytes.substr(0, size)), Error);
    EXPECT_THROW(wire::decode<Sample>(bytes + 'x'), Error);
    EXPECT_THROW(wire::decode<std::vector<std::string>>(wire::encode(UINT64_MAX)), Error);
}

}  // namespace
}  // namespace cordon
