#include <sys/mman.h>

#include "audit/chain.hpp"
#include "audit/summary.hpp"
#include "base/error.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "tests/audit/written_run.hpp"
#include "tests/support/server.hpp"

namespace cordon::audit {
namespace {

using testing::HasSubstr;

std::vector<std::string> lines_of(const WrittenRun& run) {
    const std::string text = run.folder.read("audit.jsonl");
    std::vector<std::string> lines;
    for (const std::string_view line : split(trim(text), '\n')) lines.emplace_back(line);
    return lines;
}

void play_short_run(WrittenRun& run) {
    run.log.append(Tool{"Read", allowed});
    run.log.append(Tool{"Bash", refused("tool not allowed")});
    run.log.append(End{"ok"});
}

std::string fault_in(const std::string& text, const std::string& digest) {
    const Fd log(::memfd_create("log", MFD_CLOEXEC));
    write_all(log.get(), text, "the log");
    Chain chain;
    read_log(log.get(), [&](const Line& line) { chain.add(line); });
    return chain.fault(digest);
}

TEST(Log, EachRecordIsJsonAndHoldsTheHashOfTheLineBefore) {
    WrittenRun run;
    run.log.append(Exec{"/bin/\"\n\xff", {"é", "\\"}, allowed});
    run.log.append(Response{.milliseconds = 1.5, .usage = Usage{.model = "m", .cost_usd = 1e-7}});
    const auto records = test::read_json_lines(run.folder / "audit.jsonl");
    const auto lines = lines_of(run);
    EXPECT_EQ(records.at(1)["name"], "/bin/\"\n\\xff");
    EXPECT_EQ(records.at(1)["arguments"], nlohmann::json::array({"é", "\\"}));
    EXPECT_EQ(records.at(2)["cost_usd"], 1e-7);
    EXPECT_EQ(records.at(2)["prev"], sha256(lines.at(1)));
    EXPECT_EQ(run.log.digest(), sha256(lines.at(2)));
    const std::string time = records.at(2)["time"];
    EXPECT_NEAR(std::stod(run.folder.shell("date +%s --date " + time)), static_cast<double>(std::time(nullptr)), 600);
}

TEST(Log, TakingOverDropsAHalfWrittenLineAndKeepsTheChain) {
    WrittenRun run;
    Log proxy(open_file(run.folder / "audit.jsonl", O_RDWR | O_APPEND));
    proxy.take_over();
    proxy.append(Tool{"Read", allowed});
    write_all(proxy.fd(), R"({"seq":2,"ti)", "the log");
    run.log.take_over();
    EXPECT_EQ(run.log.append(End{"error"}), 2U);
    EXPECT_EQ(fault_in(run.folder.read("audit.jsonl"), run.log.digest()), "");
}

TEST(Log, AFullDiskThrows) {
    Log log(open_file("/dev/full", O_WRONLY));
    EXPECT_THROW(log.append(End{}), Error);
}

TEST(Verify, EveryChangedByteAndEveryCutIsFound) {
    WrittenRun run;
    play_short_run(run);
    const std::string text = run.folder.read("audit.jsonl");
    ASSERT_EQ(fault_in(text, run.log.digest()), "");
    for (std::size_t i = 0; i < text.size(); ++i) {
        std::string edited = text;
        edited[i] ^= 1;
        EXPECT_NE(fault_in(edited, run.log.digest()), "") << i;
        EXPECT_NE(fault_in(text.substr(0, i), run.log.digest()), "") << i;
    }
}

TEST(Verify, ItNamesTheLineAndTheCause) {
    WrittenRun run;
    play_short_run(run);
    const auto line = lines_of(run);
    const auto fault = [&](const std::vector<std::string>& lines) {
        return fault_in(join(lines, "\n") + "\n", run.log.digest());
    };
    EXPECT_THAT(fault({line[0], line[1], line[3]}), HasSubstr("line 3 has seq 3 where 2 belongs"));
    EXPECT_THAT(fault({line[0], line[2], line[1], line[3]}), HasSubstr("line 2 has seq 2"));
    EXPECT_THAT(fault({line[1], line[2], line[3]}), HasSubstr("line 1 has seq 1"));
    EXPECT_THAT(fault({line[0], line[1], line[2]}), HasSubstr("no end record"));
    EXPECT_THAT(fault({line[0], line[1], line[2], line[3], line[3]}), HasSubstr("line 5 comes after the end"));
    EXPECT_THAT(fault({line[0] + "\r"}), HasSubstr("CRLF"));
}

TEST(Verify, AWhollyRewrittenLogFailsOnlyAgainstThePrintedDigest) {
    WrittenRun real;
    play_short_run(real);
    WrittenRun forged;
    forged.log.append(End{"ok"});
    for (WrittenRun* run : {&real, &forged})
        run->folder.write("run.json", close_run(run->log.fd(), {.digest = run->log.digest()}).run_json);
    EXPECT_EQ(real.audit({"verify", "--digest", real.log.digest()}).status, 0);
    EXPECT_EQ(forged.audit({"verify", "--digest", real.log.digest()}).status, 1);
    EXPECT_THAT(forged.audit({"verify"}).out, HasSubstr("give --digest"));
    EXPECT_EQ(forged.audit({"verify", "--digest", ""}).status, 125);
    forged.folder.write("run.json", close_run(real.log.fd(), {.digest = real.log.digest()}).run_json);
    EXPECT_EQ(forged.audit({"verify"}).status, 1);
}

TEST(Reader, ALaterFormatAnEndlessLineAndAPipeAreRefused) {
    WrittenRun run;
    run.folder.write("audit.jsonl", "{\"version\":2}\n");
    EXPECT_THAT(run.audit({"show"}).err, HasSubstr("upgrade"));
    run.folder.shell("truncate --size 0 audit.jsonl; truncate --size 1G audit.jsonl");
    EXPECT_THAT(run.audit({"show"}).err, HasSubstr("longer than 32 MiB"));
    run.folder.shell("rm audit.jsonl; mkfifo audit.jsonl");
    EXPECT_THAT(run.audit({"show"}).err, HasSubstr("no plain file"));
}

}  // namespace
}  // namespace cordon::audit
