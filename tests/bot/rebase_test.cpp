#include <fmt/core.h>

#include "base/fd.hpp"
#include "base/text.hpp"
#include "tests/bot/project.hpp"

namespace cordon::bot {
namespace {

class BotRebase : public Project {
protected:
    BotRebase() { configure(R"({"commands": {"rebase": true}})", "seq 30 > .github/ci.yml"); }

    // A bundle made by hand: the pull request is rebased onto main, and then `tamper` runs.
    Finished post_bundle(const Hook& hook, Id pull, const std::string& tamper) {
        const std::string out = stage(hook, json(R"({"choices": "", "testing": ""})"));
        const Json claims = json(read_file(out + "/job.json", 999));
        write_file(out + "/job.json", claims.with("stack", fmt::format("{}:{} ", pull, head(pull))).dump());
        folder.shell(fmt::format(R"(cd clone
            git fetch -qf ../server/acme/shop.git main:refs/base refs/pull/{0}/head:refs/old
            git checkout -qf -B pr-{0} refs/old; git -c commit.cleanup=scissors rebase -q refs/base || git rev-parse REBASE_HEAD
            amend() {{ git add -A; git commit -q --amend --no-edit --cleanup=whitespace "$@"; }}
            {1}
            git bundle create -q {2}/rebased.bundle pr-{0} --not refs/base)",
                                 pull, tamper, out));
        return post(hook, out);
    }
};

TEST_F(BotRebase, AStackGoesFromTheBottomUpInSilenceAndMovesToMainOnceTheLayerBelowHasMerged) {
    const Id bottom = open_pull("wren", "one", "echo 1 > one");
    push("wren", "one", "echo 11 > one");
    const Id middle = open_pull("wren", "two", "echo 2 > two", json(R"({"base": "one"})"));
    const Id top = open_pull("wren", "three", "echo 3 > three", json(R"({"base": "two"})"));
    const std::string main = push("maya", "main", "touch news");

    const Hook hook = comment("maya", middle, "/rebase");
    EXPECT_EQ(post(hook, analyze(hook, {})).status, 0);
    EXPECT_EQ(server_git("rev-parse one~2"), main);
    EXPECT_EQ(server_git("rev-parse two^"), head(bottom));
    EXPECT_EQ(server_git("rev-parse three^"), head(middle));
    EXPECT_EQ(model_input(), "");

    as("maya", "PUT", "/pulls/1/merge", json(R"({"merge_method": "squash"})"));
    const Hook again = comment("maya", top, "/rebase");
    EXPECT_EQ(post(again, analyze(again, {})).status, 0);
    EXPECT_EQ(server_git("rev-parse three~2"), server_git("rev-parse main"));
    EXPECT_EQ(record(middle)["pull"]["base"].text(), "main");
    EXPECT_EQ(record(top)["pull"]["base"].text(), "two");
    for (const Id pull : {bottom, middle, top}) EXPECT_THAT(comments(pull), IsEmpty());
}

TEST_F(BotRebase, NothingIsPushedIfAnyLayerMovedMeanwhile) {
    const Id bottom = open_pull("wren", "one", "echo 1 > one");
    const Id top = open_pull("wren", "two", "echo 2 > two", json(R"({"base": "one"})"));
    push("maya", "main", "touch news");
    const std::string before = head(bottom);
    const Hook hook = comment("maya", bottom, "/rebase");
    const std::string out = analyze(hook, {});

    // This push lands after post has read the stack, just as it starts its own.
    const std::string newer = push("wren", "spare", "echo more > two", "two");
    control("fault", Json::object({{"match", "info/refs?service=git-receive-pack"},
                                   {"git", Texts{"update-ref", "refs/heads/two", newer}}}));
    EXPECT_THAT(post(hook, out).err, HasSubstr("stale info"));
    control("settle");
    EXPECT_THAT(post(hook, out).err, HasSubstr("the branch moved"));
    EXPECT_EQ(head(bottom), before);
    EXPECT_EQ(head(top), newer);
}

TEST_F(BotRebase, AProtectedBranchIsNoLayerOfAStack) {
    control("settings", json(R"({"protected": ["develop"]})"));
    const Id release = open_pull("wren", "develop", "echo 1 > one");
    const Id feature = open_pull("wren", "feature", "echo 2 > two", json(R"({"base": "develop"})"));
    push("maya", "main", "touch news");
    const std::string develop = push("wren", "develop", "touch more");
    const Hook hook = comment("maya", feature, "/rebase");
    EXPECT_EQ(post(hook, analyze(hook, {})).status, 0);
    EXPECT_EQ(head(release), develop);
    EXPECT_EQ(server_git("rev-parse feature^"), develop);
}

TEST_F(BotRebase, ABundleCannotSmuggleAnythingIn) {
    const Id pull =
        open_pull("olly", "change", "sed -i 1s/1/one/ .github/ci.yml", json(R"({"maintainer_can_modify": true})"));
    push("olly", "change", "echo 2 > two");
    push("maya", "main", "sed -i 30s/30/thirty/ .github/ci.yml");
    const std::string before = head(pull);
    const Hook hook = comment("maya", pull, "/rebase");
    const auto refusal = [&](const std::string& tamper) { return post_bundle(hook, pull, tamper).err; };

    EXPECT_THAT(refusal("echo evil > CODEOWNERS; amend"), HasSubstr("would change the protected path CODEOWNERS"));
    EXPECT_THAT(refusal("echo evil >> .github/ci.yml; amend"), HasSubstr("protected path .github/ci.yml"));
    EXPECT_THAT(refusal("git checkout -q refs/old .github; amend"), HasSubstr("protected path .github/ci.yml"));
    EXPECT_THAT(refusal("top=$(git rev-parse HEAD); git reset -q --hard HEAD^; echo evil > AGENTS.md; amend\n"
                        "git cherry-pick $top >/dev/null; rm AGENTS.md; amend"),
                HasSubstr("protected path AGENTS.md"));
    EXPECT_THAT(refusal("amend -m 'Closes #9'"), HasSubstr("commit, author or message"));
    EXPECT_THAT(refusal(R"sh(amend -m "$(git log -1 --format=%B)" -m '# Closes #9')sh"),
                HasSubstr("commit, author or message"));
    EXPECT_THAT(refusal(R"sh(amend -m "$(git log -1 --format=%B | sed '1s/./&\n/')")sh"),
                HasSubstr("commit, author or message"));
    EXPECT_THAT(refusal("amend --author 'Maya <maya@example.org>'"), HasSubstr("commit, author or message"));
    EXPECT_THAT(refusal("git reset -q --hard $(git commit-tree -m x HEAD^{tree} -p HEAD -p refs/old)"),
                HasSubstr("a merge"));
    EXPECT_THAT(refusal("git reset -q --hard refs/base~2; git commit -q --allow-empty -m x"),
                HasSubstr("not on its base"));
    EXPECT_EQ(head(pull), before);

    // The author's own change to a protected file is carried over, and a change elsewhere cannot pass in silence.
    EXPECT_EQ(post_bundle(hook, pull, "echo extra > two; amend").status, 0);
    EXPECT_EQ(server_git("rev-parse change~2", "olly"), server_git("rev-parse main"));
    EXPECT_THAT(comments(pull).back(),
                AllOf(HasSubstr("took judgment"), HasSubstr("- `two`"), HasSubstr("Please review")));
}

TEST_F(BotRebase, TheCommentsThatGitAddsAtAConflictMayStay) {
    const Id pull = open_pull("wren", "change", "echo ours > 'a b'");
    push("maya", "main", "echo theirs > 'a b'");
    const Finished posted =
        post_bundle(comment("maya", pull, "/rebase"), pull,
                    "echo both > 'a b'; git add -A; git commit -q --no-edit; git rebase --continue");
    EXPECT_EQ(posted.status, 0) << posted.err;
    EXPECT_THAT(server_git("log -1 --format=%B change"), HasSubstr("# Conflicts:\n#\ta b"));
}

TEST_F(BotRebase, APushToMainWakesOnlyConflictingPullRequestsThatTheBotCarries) {
    control("settings", json(R"({"strictRules": true})"));
    open_pull("wren", "plain");
    const Id merging = open_pull("wren", "merging");
    const Id clean = open_pull("wren", "clean", "touch other");
    for (const Id pull : {merging, clean}) {
        graphql_as(
            "maya",
            fmt::format(
                R"(mutation {{ enablePullRequestAutoMerge(input: {{pullRequestId: "PR_{}"}}) {{ clientMutationId }} }})",
                pull));
    }
    push("maya", "main", "sed -i 's/+= price/+= abs(price)/' cart.py");
    answer(take("push"));
    EXPECT_EQ(writes().size(), 1U);
    const Hook woken = take("workflow_dispatch");
    EXPECT_EQ(gate(woken)["number"].number(), merging);

    // A model that gives up is not asked again for the same head.
    const std::string out = analyze(woken, {"rebase", json(R"({"choices": "Yours to decide.", "testing": ""})")}, 1);
    EXPECT_EQ(post(woken, out).status, 1);
    EXPECT_EQ(command_for(woken), "");

    const Hook asked = comment("maya", merging, "/rebase");
    const std::string resolve =
        "script=$(ls $RUNNER/cordon-bot-*/briefing/rebase.sh); bash $script; git checkout --theirs cart.py; git add "
        "-A; bash $script";
    const Turn turn{"rebase", json(R"({"choices": "Kept the count.", "testing": "None."})"),
                    "RUNNER=" + (folder / "tmp") + "; " + resolve};
    EXPECT_EQ(post(asked, analyze(asked, turn)).status, 0);
    EXPECT_THAT(comments(merging).back(), HasSubstr("Kept the count."));
    EXPECT_TRUE(record(merging)["pull"]["autoMerge"].is_null());
}

TEST_F(BotRebase, ACleanRebaseKeepsMergeReadyAndOneThatTookJudgmentIsReviewed) {
    configure(R"({"commands": {"rebase": true, "review": {"auto": true}}})");
    const Id pull = open_pull("wren");
    answer(take("pull_request_target"), review_result());
    push("maya", "main", "touch news");
    writes();
    EXPECT_EQ(post_bundle(comment("maya", pull, "/rebase"), pull, "").status, 0);
    control("check", json(R"({"number": 1})"));
    EXPECT_EQ(command_for(add_label("maya", pull, "bug")), "");
    EXPECT_THAT(writes(), Not(Contains(testing::ContainsRegex("dispatches|labels|comments$"))));
    EXPECT_THAT(labels(pull), Contains("merge-ready"));

    configure(R"({"commands": {"rebase": true}})");
    post_bundle(comment("maya", pull, "/rebase"), pull, "touch judged; amend");
    EXPECT_THAT(labels(pull), ElementsAre("bug"));
    EXPECT_EQ(command_for(take("workflow_dispatch")), "review");
}

TEST_F(BotRebase, AFixRebasesFirstWhereItConflictsOrTheModelSaysSo) {
    const Id pull = open_pull("wren", "change", "echo ours > file");
    push("maya", "main", "echo theirs > file");
    const Hook asked = comment("maya", pull, "/fix the name");
    EXPECT_EQ(command_for(asked), "rebase");
    post_bundle(asked, pull, "echo both > file; git add -A; git commit -q --no-edit; git rebase --continue");
    fix(take("workflow_dispatch"), fix_result(), "touch fixed");
    EXPECT_EQ(server_git("rev-parse change~2"), server_git("rev-parse main"));

    push("maya", "main", "touch helper");
    const Json blocked = fix_result().with("needs_rebase", true);
    fix(comment("maya", pull, "/fix use the helper"), blocked, "");
    post_bundle(take("workflow_dispatch"), pull, "");
    EXPECT_EQ(server_git("rev-parse change~2"), server_git("rev-parse main"));
    const Hook again = take("workflow_dispatch");
    fix(again, blocked, "");
    EXPECT_THAT(comments(pull).back(), HasSubstr("Rebase this, and ask again"));
    EXPECT_NE(command_for(again), "fix");
}

class BotPins : public BotRebase {
protected:
    BotPins() {
        control("repository", json(R"({"name": "acme/lib"})"));
        const std::string listing = folder.shell(R"(git init -q -b main lib; cd lib
            make() { git checkout -q -B $1 $2; git commit -q --allow-empty -m $1; git rev-parse HEAD; }
            git commit -q --allow-empty -m Start; git rev-parse HEAD
            make old main; make squashed main; make main main; make new main
            echo {} > package.json; git add -A; make needier new
            git push -q ../server/acme/lib.git --all)");
        for (const std::string_view id : split(trim(listing), '\n')) ids.emplace_back(id);
    }

    // Its pull request 7 was rebased from `old` to `fresh`, and 8 was squashed into `landed`.
    void describe_lib(const Json& more = Json::object({}), bool from_fork = false) {
        const Json rebased =
            Json::object({{"number", 7}, {"head", ids[fresh]}, {"replaced", Texts{ids[old]}}, {"fromFork", from_fork}});
        const Json merged = Json::object({{"number", 8}, {"head", ids[squashed]}, {"mergeCommit", ids[landed]}});
        control("repository", more.with("name", "acme/lib").with("pulls", std::vector{rebased, merged}));
    }

    std::string rebased(Id pull) {
        const Finished finished = post_bundle(comment("maya", pull, "/rebase"), pull, "");
        EXPECT_EQ(finished.status, 0) << finished.err;
        return server_git("show -U0 --format=%s " + head(pull));
    }

    enum Which : std::uint8_t { first, old, squashed, landed, fresh, needier };
    Texts ids;
};

TEST_F(BotPins, TheyFollowARebasedOrMergedPullRequestInACommitOnTop) {
    describe_lib();
    const Id pull = open_pull("wren", "change",
                              fmt::format(R"(
        echo '{{"a": "github:acme/lib#{0:.10}", "b": "github:acme/lib#{2}", "c": "github:else/lib#{2:.9}"}}' | tr , '\n' > package.json
        printf 'remote: https://github.com/Acme/lib.git\nrevision: {0}\n' > Gemfile.lock; echo acme/lib {0} > notes
        printf '[submodule "l"]\npath = lib\nurl = ../lib.git\n' > .gitmodules; mkdir lib; git update-index --add --cacheinfo 160000,{1},lib)",
                                          ids[old], ids[squashed], ids[first]));
    const std::string before = head(pull);
    EXPECT_THAT(rebased(pull),
                AllOf(testing::StartsWith("Move pins"), HasSubstr("lib#" + ids[fresh].substr(0, 10) + '"'),
                      HasSubstr("+revision: " + ids[fresh]), HasSubstr("+Subproject commit " + ids[landed]),
                      Not(HasSubstr("notes")), Not(HasSubstr("+ \"b\""))));
    EXPECT_EQ(server_git("rev-parse change^"), before);
    EXPECT_THAT(comments(pull), ElementsAre(AllOf(HasSubstr("pull request 7"), HasSubstr("pull request 8"))));
    const std::string moved = head(pull);
    rebased(pull);
    EXPECT_EQ(head(pull), moved);
}

TEST_F(BotPins, WhatCannotBeMovedSafelyStaysAndIsNamed) {
    const Id pull =
        open_pull("wren", "change",
                  fmt::format("echo 'require github.com/acme/lib v0.0.0-20260101000000-{:.12}' > go.mod", ids[old]));
    const std::string before = head(pull);
    describe_lib(Json::object({}), true);
    rebased(pull);
    EXPECT_THAT(comments(pull), IsEmpty());
    describe_lib(json(R"({"isPrivate": true})"));
    rebased(pull);
    EXPECT_THAT(comments(pull).back(), HasSubstr("CORDON_BOT_READ_TOKEN"));
    variables["CORDON_BOT_READ_TOKEN"] = "reader";
    rebased(pull);
    EXPECT_THAT(comments(pull).back(),
                AllOf(HasSubstr(ids[fresh]), HasSubstr("only its own tool can update `go.mod`")));
    EXPECT_EQ(head(pull), before);

    // The new commit has another package.json, so its id alone would leave the lockfile wrong.
    ids[fresh] = ids[needier];
    describe_lib();
    const Id locked = open_pull("wren", "locked",
                                "echo '\"github:acme/lib#" + ids[old] + "\"' | tee package.json > package-lock.json");
    EXPECT_THAT(rebased(locked), Not(HasSubstr("Move pins")));
    EXPECT_THAT(comments(locked), ElementsAre(HasSubstr("update `package-lock.json`")));
}

TEST_F(BotRebase, APullRequestThatAnOutsiderOpensBetweenOurBranchesIsNoLayer) {
    const Id pull = open_pull("wren");
    const std::string release = push("maya", "release", "touch release");
    as("olly", "POST", "/pulls", json(R"({"title": "Bait", "head": "release", "base": "change"})"));
    const std::string main = push("maya", "main", "touch news");
    const Hook hook = comment("maya", pull, "/rebase");
    EXPECT_EQ(post(hook, analyze(hook, {})).status, 0);
    EXPECT_EQ(server_git("rev-parse change^ release"), main + "\n" + release);
}

TEST_F(BotRebase, ItDoesNotReviveAReviewOfAnotherBase) {
    push("maya", "develop", "touch unreviewed");
    const Id pull = open_pull("wren", "change", "", json(R"({"base": "develop"})"));
    answer(comment("maya", pull, "/review"), review_result());
    as("wren", "PATCH", "/pulls/1", json(R"({"base": "main"})"));
    answer(take("pull_request_target"));
    push("maya", "main", "touch news");
    EXPECT_EQ(post_bundle(comment("maya", pull, "/rebase"), pull, "").status, 0);
    answer(review("maya", pull, "APPROVE"));
    EXPECT_THAT(labels(pull), Not(Contains("merge-ready")));
}

TEST_F(BotRebase, OneThatIsThrownAwayIsSaidToBeThoughTheBotPushedLast) {
    const Id bottom = open_pull("wren", "one", "echo 1 > one");
    open_pull("wren", "two", "echo 2 > two", json(R"({"base": "one"})"));
    for (const bool is_overtaken : {false, true}) {
        push("maya", "main", "echo >> news");
        const Hook hook = comment("maya", bottom, "/rebase");
        const std::string out = analyze(hook, {});
        if (is_overtaken) push("wren", "two", "echo more > two");
        post(hook, out);
    }
    EXPECT_THAT(comments(bottom), ElementsAre(HasSubstr("the branch moved")));
}

}  // namespace
}  // namespace cordon::bot
