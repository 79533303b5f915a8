// Pictures of a change, from the real sandbox to the comment.
#include "base/fd.hpp"
#include "bot/post/pictures.hpp"
#include "tests/bot/project.hpp"
#include "tests/support/machine.hpp"

namespace cordon::bot {
namespace {

std::string a_png() {
    return read_file(test::source_path("docs/report.png"), 1 << 24);
}

TEST(BotPictures, OnlyOneWholeRasterImageCounts) {
    const std::string png = a_png();
    EXPECT_EQ(kind_of_picture(png), "png");
    std::string damaged = png;
    damaged[png.size() / 2] ^= 1;
    for (const std::string& bytes : {png + "<script>", png.substr(0, png.size() - 1), png.substr(0, 20), damaged,
                                     std::string("<svg/>"), std::string("\xff\xd8<html>\xff\xd9"), std::string()}) {
        EXPECT_EQ(kind_of_picture(bytes), "");
    }
    using namespace std::string_literals;
    EXPECT_EQ(kind_of_picture("\xff\xd8\xff\xc0\0\x0b\x08\0\x01\0\x01\x01\x01\x11\0\xff\xda\0\x02\xff\xd9"s), "jpg");
}

class BotScreenshots : public Project {
protected:
    std::string take_pictures(const Hook& hook, Id pull, int status = 0) {
        EXPECT_EQ(post(hook, out = analyze(hook, {}, status)).status, status);
        return comments(pull).back();
    }
    std::string out;
};

TEST_F(BotScreenshots, OneCommentShowsThePicturesOrSaysWhyThereAreNone) {
    configure(R"({"setup": "mkdir deps; cp shot.png deps", "commands": {"screenshots": {"run": "bash shots.sh"}}})",
              "echo deps > .gitignore; cp " + folder.write("shot.png", a_png()) + " .");
    const Id pull =
        open_pull("wren", "change",
                  R"sh(echo 'cp deps/shot.png "$CORDON_OUTPUT/$(cat $CORDON_CHANGED_FILES)-light.png"; cd $CORDON_OUTPUT
        cp *.png shots.sh-dark.png; cp *dark.png "a |@b.jpg"; echo "<svg/>" > fake.png; head -c 6M /dev/zero > huge.png' > shots.sh)sh");
    EXPECT_THAT(take_pictures(comment("maya", pull, "@cordon screenshots"), pull),
                AllOf(testing::ContainsRegex(
                          "`shots-sh` . !.light..[^ ]*/cordon-screenshots/pr-1/[0-9a-f]+/shots-sh-light.png. . !.dark"),
                      HasSubstr("`a---b`"), HasSubstr("limits\n\n- `fake.png`\n- `huge.png`")));
    EXPECT_EQ(folder.shell("ls " + out + "/screenshots"), "a---b.png\nshots-sh-dark.png\nshots-sh-light.png\n");
    EXPECT_THAT(server_git("ls-tree -r --name-only cordon-screenshots/pr-1"),
                testing::MatchesRegex("([0-9a-f]+/[a-z-]+.png\n?){3}"));
    EXPECT_EQ(model_input(), "");

    push("wren", "change", "echo true > shots.sh");
    EXPECT_THAT(take_pictures(comment("maya", pull, "/screenshots"), pull), HasSubstr("Nothing to show"));
    push("wren", "change", "echo 'echo NO-BROWSER; exit 7' > shots.sh");
    EXPECT_THAT(take_pictures(comment("maya", pull, "/screenshots"), pull, 1),
                AllOf(HasSubstr("The pass failed"), HasSubstr("status 7"), HasSubstr("NO-BROWSER")));
    EXPECT_EQ(comments(pull).size(), 1U);

    sweep();
    EXPECT_NE(server_git("branch --list 'cordon-screenshots/*'"), "");
    as("maya", "PATCH", "/pulls/1", json(R"({"state": "closed"})"));
    sweep();
    EXPECT_EQ(server_git("branch --list 'cordon-screenshots/*'"), "");
}

TEST_F(BotScreenshots, TheyFollowTheHandOffOnceAndPostChecksThemAgain) {
    configure(R"({"loop": true, "commands": {"screenshots": {"run": "true"}}})");
    fix(comment("maya", open_issue("olly"), "/fix"), fix_result(), multiply);
    answer(take("workflow_dispatch"), review_result());
    const Hook woken = take("workflow_dispatch");
    EXPECT_EQ(command_for(woken), "screenshots");
    const std::string forged = stage(woken, {});
    folder.shell("mkdir " + forged + "/screenshots; cd $_; echo '<svg/>' > a.png; ln -s " +
                 folder.write("real.png", a_png()) + " b.png");
    EXPECT_EQ(post(woken, forged).status, 0);
    EXPECT_THAT(comments(2), ElementsAre(HasSubstr("Ready for a person"), HasSubstr("Nothing to show")));
    EXPECT_EQ(command_for(woken), "");
}

TEST_F(BotScreenshots, ThePlaywrightExampleWorksInChromium) {
    SKIP_UNLESS_FULL_RUN();
    // The package is packed from the tests' own tools, since there is no registry here.
    variables["PATH"] += ":" + test::callers_path();
    const std::string example = test::source_path("examples/screenshots/");
    configure(read_file(example + "cordon-bot.json", 9999),
              "cp " + example +
                  "screenshots.mjs .github; mkdir public; echo old > public/old.html; echo node_modules > .gitignore; "
                  "echo '{}' > package.json; export PATH=" +
                  variables["PATH"] +
                  "; npm install --offline --silent --no-audit \"./$(npm pack --silent --ignore-scripts " +
                  test::tool_path("node_modules/playwright-core") + ")\"");
    const Id pull = open_pull("wren", "change",
                              "git rm -q public/old.html; mkdir public; echo x > 'public/a #b.html'; echo '<meta "
                              "name=color-scheme content=\"light dark\"><h1>Cart</h1>' > public/cart.html");
    EXPECT_THAT(take_pictures(comment("maya", pull, "/screenshots"), pull),
                testing::ContainsRegex("`cart` .*cart-light.png.*cart-dark.png"));
    EXPECT_NE(read_file(out + "/screenshots/cart-light.png", 1 << 22),
              read_file(out + "/screenshots/cart-dark.png", 1 << 22));
}

}  // namespace
}  // namespace cordon::bot
