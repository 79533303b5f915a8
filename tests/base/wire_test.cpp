#include "base/channel.hpp"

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

struct Delivery {
    Fd absent;
    Fd present;
    std::map<std::string, double> prices;
};

TEST(Channels, AMessageArrivesAsItsOwnKindWithItsDescriptors) {
    auto [receiver, sender] = Channel<NoMessage, std::variant<Failure, Delivery>>::make_pair();
    sender.send(Delivery{.present = wire::to_file(sample), .prices = {{"a", 0.1}}});
    const auto delivery = receiver.expect<Delivery>("the sender");
    EXPECT_FALSE(delivery.absent);
    EXPECT_EQ(wire::from_file<Sample>(delivery.present.get()), sample);
    EXPECT_EQ(delivery.prices.at("a"), 0.1);

    sender.send(Failure{"it broke"});
    EXPECT_THROW(receiver.expect<Delivery>("the sender"), Error);
    sender.release();
    EXPECT_FALSE(receiver.receive());
}

TEST(Channels, AnUnknownKindOrAMissingDescriptorIsRefused) {
    using Message = std::variant<Done, Fd>;
    EXPECT_EQ(wire::decode<Message>(std::string(1, '\0')).index(), 0);
    EXPECT_THROW(wire::decode<Message>("\2"), Error);
    EXPECT_THROW(wire::decode<Message>("\1\1"), Error);
}

}  // namespace
}  // namespace cordon
