#include "workspace/scan/survey.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include "base/error.hpp"
#include "tests/support/folder.hpp"

namespace cordon::workspace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Surveying : public testing::Test {
protected:
    void SetUp() override { top.shell("git init -q -b main repo; cd repo; echo a > a; git add a; git commit -qm a"); }

    std::vector<std::string> hidden(const std::string& folder = "repo", std::vector<std::string> hide = {}) {
        std::vector<std::string> paths;
        const Survey found = survey({top / folder, std::move(hide)});
        for (const Mask& mask : found.folders.at(0).masks) {
            if (!mask.replacement) paths.push_back(mask.path);
        }
        return paths;
    }

    // Does to the real files what the masks would do. Returns the folders to mount.
    std::vector<std::string> mask(const std::string& folder = "repo", std::optional<Ids> shown_as = {}) {
        std::vector<std::string> mounted;
        for (const MaskedFolder& masked : survey({top / folder, {}, shown_as}).folders) {
            mounted.push_back(masked.path.substr(top.path().size() + 1));
            for (const Mask& each : masked.masks) {
                if (each.replacement) top.write(mounted.back() + "/" + each.path, *each.replacement);
                if (!each.replacement) top.shell("rm -r '" + mounted.back() + "/" + each.path + "'");
            }
        }
        return mounted;
    }

    std::string secrets_in(const std::string& folder) { return top.shell("grep -rl s3cr3t " + folder + " || true"); }

    test::TempFolder top;
};

TEST_F(Surveying, ACleanCheckoutNeedsNoMask) {
    top.shell("cd repo; git remote add origin ssh://git@example.com/password.git; git config branch.x.merge password");
    EXPECT_THAT(survey({top / "repo"}).folders.at(0).masks, IsEmpty());
}

TEST_F(Surveying, CredentialsLeaveGitsConfigurationAndTheRestStays) {
    top.shell(R"(cd repo
        git config http.https://example.com/.extraHeader 'AUTHORIZATION: basic s3cr3t'
        git remote add origin https://user:s3cr3t@example.com/acme/app.git
        git remote add other https://s3cr3t@example.com/other.git
        git config url.https://x:s3cr3t@example.com/.insteadOf git@example.com:
        git config credential.helper 'store --file=.git/kept'; echo https://a:s3cr3t@example.com > .git/kept
        git config alias.up '!curl -H "Authorization: s3cr3t"'
        git config user.name 'A "B" #c'
        git config includeIf.onbranch:never.path ../inner
        printf '[include]\r\npath = .git/deeper\r\n' > inner
        printf '[HTTP] extra'Header' = "s3\\\ncr3t s3cr3t"\n' > .git/deeper
        echo '# url = https://a:s3cr3t@example.com' > .git/config.bak
        GIT_REFLOG_ACTION='pull https://a:s3cr3t@example.com/x' git commit -q --allow-empty -m b)");
    ASSERT_NE(secrets_in("repo"), "");
    EXPECT_EQ(origin_url(top / "repo"), "https://example.com/acme/app.git");
    mask();
    EXPECT_EQ(secrets_in("repo"), "");
    EXPECT_EQ(top.shell("cd repo; git remote get-url origin; git config user.name; git reflog | wc -l"),
              "https://example.com/acme/app.git\nA \"B\" #c\n2\n");
}

TEST_F(Surveying, SubmodulesAndNestedCheckoutsAreCleanedToo) {
    top.shell(R"(git clone -q repo lib; cd repo
        git -c protocol.file.allow=always submodule -q add ../lib deps/lib
        echo vendor/ > .gitignore
        git init -q tools; git init -q vendor/skills; git init -q --bare mirror.git
        for each in deps/lib tools vendor/skills mirror.git; do git -C $each config http.extraheader s3cr3t; done)");
    mask();
    EXPECT_EQ(secrets_in("repo"), "");
    top.shell("git -C repo/deps/lib status");
}

TEST_F(Surveying, RepositoriesAreCleanedAtAnyDepthInAnIgnoredFolder) {
    top.shell(R"(cd repo; printf 'build/\nnode_modules/\n' > .gitignore; git init -q --bare build/a/b/mirror
        for each in build/_deps/lib-src node_modules/one node_modules/@scope/two; do git init -q $each; done
        for each in build/{a/b/mirror,_deps/lib-src} node_modules/{one,@scope/two}; do
            git -C $each config remote.origin.url https://x:s3cr3t@example.com/x
        done
        mkdir -p build/a/b/.env.d; touch build/a/b/.env.d/kept build/_deps/lib-src/.env)");
    EXPECT_THAT(hidden(), ElementsAre("build/_deps/lib-src/.env", "build/a/b/.env.d"));
    ASSERT_NE(secrets_in("repo"), "");
    mask();
    EXPECT_EQ(secrets_in("repo"), "");
}

TEST_F(Surveying, AnNpmrcInUtf16IsHidden) {
    top.shell("cd repo; mkdir b; echo _auth=s3cr3t | tee .npmrc | iconv -t UTF-16 > b/.npmrc");
    EXPECT_THAT(hidden(), ElementsAre("b/.npmrc"));
}

TEST_F(Surveying, ALinkedWorktreeBringsItsGitFolder) {
    top.shell("cd repo; git worktree add -q ../linked; git config http.extraheader s3cr3t");
    EXPECT_THAT(mask("linked"), ElementsAre("linked", "repo/.git"));
    EXPECT_EQ(secrets_in("repo"), "");
}

TEST_F(Surveying, ASubmoduleBringsOnlyItsOwnGitFolder) {
    top.shell("git clone -q repo lib; cd repo; git -c protocol.file.allow=always submodule -q add ../lib lib");
    EXPECT_THAT(mask("repo/lib"), ElementsAre("repo/lib", "repo/.git/modules/lib"));
}

TEST_F(Surveying, APlantedPointerExposesNothing) {
    top.shell(R"(git -C repo worktree add -q ../linked; mkdir a b c c/own d
        echo "gitdir: $PWD/repo/.git" > a/.git
        cp linked/.git b/.git
        echo "gitdir: own" > c/.git; echo "$PWD/c/.git" > c/own/gitdir; echo "$PWD/repo/.git" > c/own/commondir
        ln -s ../repo/.git d/.git)");
    for (const char* folder : {"a", "b", "c", "d"}) EXPECT_THAT(mask(folder), ElementsAre(folder));
}

TEST_F(Surveying, OtherWorktreesInABareRepositoryStayHidden) {
    top.shell("git clone -q --bare repo bare; cd bare; git worktree add -q one; git worktree add -q two");
    EXPECT_THAT(mask("bare/one"), ElementsAre("bare/one", "bare"));
    EXPECT_TRUE(top.has("bare/one/a"));
    EXPECT_FALSE(top.has("bare/two"));
}

TEST_F(Surveying, DefaultsHideOnlyUntrackedFilesAlsoInIgnoredFolders) {
    top.shell(R"(cd repo; mkdir -p app/deep .envs modules/x venv/.env/bin
        printf 'modules/\n.env\n' > .gitignore
        touch .env.example .envs/shared; git add -A; git commit -qm b
        touch .env .envs/private app/deep/{.netrc,.pypirc,gha-creds-1.json} modules/x/.env venv/.env/{pyvenv.cfg,bin/x})");
    EXPECT_THAT(hidden(), ElementsAre(".env", ".envs/private", "app/deep/.netrc", "app/deep/.pypirc",
                                      "app/deep/gha-creds-1.json", "modules/x/.env"));
}

TEST_F(Surveying, EveryKindOfIndexSaysWhatIsTracked) {
    for (const char* kind :
         {"git update-index --index-version 4", "git add -N later", "git update-index --split-index"}) {
        for (const char* hash : {"sha1", "sha256"}) {
            top.shell(
                fmt::format(R"(rm -rf r; git init -q --object-format={} r; cd r; touch .env.a .env.b .env.c f{{1..99}}
                git add -A; git commit -qm b --allow-empty; touch later; {}; git rm -qf --cached .env.b)",
                            hash, kind));
            EXPECT_THAT(hidden("r"), ElementsAre(".env.b")) << kind << " " << hash;
        }
    }
}

TEST_F(Surveying, APartOfACheckoutKnowsWhatIsTracked) {
    top.shell("cd repo; mkdir app; touch app/.env.example; git add -A; touch app/.env");
    EXPECT_THAT(hidden("repo/app"), ElementsAre(".env"));
}

TEST_F(Surveying, ThePolicyHidesTrackedAndIgnoredFilesToo) {
    top.shell("cd repo; mkdir -p keys out/a/b; echo out > .gitignore; touch keys/{k,README} out/a/b/c.pem; git add -A");
    EXPECT_THAT(hidden("repo", {"keys/", "*.pem"}), ElementsAre("keys", "out/a/b/c.pem"));
    EXPECT_THAT(hidden("repo", {"keys/", "!keys/README"}), ElementsAre("keys/k"));
}

TEST_F(Surveying, AMaskedNpmrcDoesNotShowAsAnEdit) {
    top.write("repo/.npmrc", "fund=false\r\n//a/:_authToken=${NPM_TOKEN}\n//b/:_authToken = s3cr3t\n_auth=\"s3cr3t\"");
    top.shell("cd repo; git add -A; git commit -qm npm");
    mask();
    EXPECT_EQ(top.read("repo/.npmrc"), "fund=false\r\n//a/:_authToken=${NPM_TOKEN}\n");
    EXPECT_EQ(top.shell("cd repo; git status --short"), "");
}

TEST_F(Surveying, TheIndexCarriesTheOwnerThatTheAgentSees) {
    mask("repo", Ids{70001, 70002});
    EXPECT_THAT(top.shell("cd repo; git fsck; git ls-files --debug"), HasSubstr("uid: 70001\tgid: 70002"));
}

TEST_F(Surveying, ACommittedRepositoryCannotHideCodeFromAReview) {
    top.shell(R"(cd repo; mkdir -p r/{objects,refs}; touch r/{HEAD,objects/x,refs/x}
        printf '[http]\ncookiefile = ../a' > r/config)");
    EXPECT_THAT(hidden(), ElementsAre("a"));
    top.shell("git -C repo add -A");
    EXPECT_THAT(hidden(), IsEmpty());
}

TEST_F(Surveying, SpecialFilesAndEndlessDepthDoNotStallIt) {
    top.shell(R"(cd repo; mkfifo .gitignore .npmrc .git/config.x; mkdir -p $(printf 'd/%.0s' {1..200})
        printf '[include]\npath = /dev/zero\npath = config\n' >> .git/config)");
    EXPECT_THAT(hidden(), ElementsAre(".npmrc", testing::StartsWith("d/d/d/")));
}

TEST_F(Surveying, CredentialsLeaveEveryCornerOfAGitFolder) {
    top.shell(R"(cd repo; git worktree add -q ../linked; mkdir .git/modules; git init -q --bare .git/modules/unused
        for file in worktrees/linked/config.worktree modules/unused/config; do git config -f .git/$file http.extraheader s3cr3t; done
        echo "branch of https://a:s3cr3t@example.com/x" > .git/FETCH_HEAD
        echo s3cr3t | tee .git/credentials key.pem; git config http.sslKey key.pem)");
    EXPECT_EQ(top.shell("grep -rl s3cr3t repo | wc -l"), "5\n");
    mask();
    EXPECT_EQ(secrets_in("repo"), "");
}

TEST_F(Surveying, TheOriginComesWithoutItsQuery) {
    top.shell("git -C repo remote add origin 'https://example.com/acme/app?token=s3cr3t'");
    EXPECT_EQ(origin_url(top / "repo"), "https://example.com/acme/app");
}

TEST_F(Surveying, AConfigurationThatCannotBeReadIsHidden) {
    top.shell("cd repo/.git; touch config.open config.shut; chmod 0 config.shut");
    const auto survey_without_privilege = [&] {
        if (::getuid() == 0) check(::setuid(65534), "setuid");
        ::_exit(hidden() == std::vector<std::string>{".git/config.shut"} ? 0 : 1);
    };
    EXPECT_EXIT(survey_without_privilege(), testing::ExitedWithCode(0), "");
}

TEST_F(Surveying, AFolderOutsideComesInOnlyIfItIsThisCheckoutsGitFolder) {
    top.shell(R"(mkdir own other no-git private; git -C repo config core.worktree ../../own
        for each in own other; do echo 'gitdir: ../repo/.git' > $each/.git; touch $each/code; done
        git -C repo config http.cookiefile code
        echo 'gitdir: ../private' > no-git/.git; git config -f private/config core.worktree ../no-git)");
    EXPECT_THAT(hidden("own"), ElementsAre("code"));
    EXPECT_THAT(hidden("other"), IsEmpty());
    EXPECT_THAT(mask("other"), ElementsAre("other"));
    EXPECT_THAT(mask("no-git"), ElementsAre("no-git"));
    EXPECT_THAT(mask("own"), ElementsAre("own", "repo/.git"));
}

TEST_F(Surveying, ACheckoutAboveThatTracksNothingHereIgnoresNothing) {
    top.shell("cd repo; echo deep > .gitignore; mkdir -p app/deep; touch app/code app/deep/.env");
    const auto listed = [&] {
        return survey({.folder = top / "repo/app", .detail = ListingDetail::names}).listing.folders.size();
    };
    EXPECT_EQ(listed(), 2);
    top.shell("git -C repo add app/code");
    EXPECT_EQ(listed(), 1);
}

TEST_F(Surveying, ATrackedFileOpensNothingElseInAnIgnoredSecretFolder) {
    top.shell(
        "cd repo; echo .envs > .gitignore; mkdir .envs; touch .envs/{shared,private}; git add -f .envs/shared; git "
        "commit -qm b");
    EXPECT_THAT(hidden(), ElementsAre(".envs/private"));
}

TEST_F(Surveying, ThePolicyReachesIntoGitsFolderAndNothingShowsBelowWhatItHides) {
    top.shell(R"(cd repo; touch .git/notes; mkdir keys; git config include.path ../keys/inner
        git config -f keys/inner http.extraheader s3cr3t)");
    const auto masked = [&](std::vector<std::string> hide) {
        std::vector<std::string> paths;
        const Survey found = survey({top / "repo", std::move(hide)});
        for (const Mask& each : found.folders.at(0).masks) paths.push_back(each.path);
        return paths;
    };
    EXPECT_THAT(masked({}), ElementsAre("keys/inner"));
    EXPECT_THAT(masked({".git/notes", "keys/"}), ElementsAre(".git/notes", "keys"));
}

}  // namespace
}  // namespace cordon::workspace
