#pragma once

#include <fcntl.h>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "tests/support/machine.hpp"
#include "tests/support/scene.hpp"
#include "tests/support/server.hpp"

namespace cordon::test {

class Fixing : public AsEachCaller {
protected:
    void commit(const std::string& script) const {
        scene.shell("git init -q -b main; " + script + "\ngit add -A; git commit -qm start");
    }

    Finished try_fix(const std::string& script, std::vector<std::string> options = {}) const {
        options.insert(options.end(), {"--mode", "fix"});
        return scene.run(std::move(options), "set -euo pipefail\n" + script);
    }

    Finished fix(const std::string& script, std::vector<std::string> options = {}) const {
        Finished finished = try_fix(script, std::move(options));
        EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
        return finished;
    }

    // Runs the agent's script, then calls `meanwhile` with cordon's pid while the agent waits.
    template <typename Action>
    Finished fix_while(const std::string& script, Action meanwhile) const {
        Pipe in = make_pipe();
        Pipe out = make_pipe();
        const Fd err = open_file(scene.top / "err", O_WRONLY | O_CREAT | O_TRUNC, 0644);
        Background cordon(scene.command({scene.top / "bin/cordon", "run", "--mode", "fix", "--", "bash", "-ec",
                                         script + "\necho edited; read -r"}),
                          {in.read.get(), out.write.get(), err.get()});
        out.write.reset();
        read_line(out.read.get());
        if (meanwhile(cordon.pid())) write_all(in.write.get(), "\n", "the agent's input");
        const int status = cordon.wait();
        return {status, "", scene.top.read("err")};
    }

    [[nodiscard]] std::string saved(const std::string& name) const {
        return read_file(scene.run_folder() + "/" + name, 1U << 26);
    }

    // A committed project with a few files of some length, and the usual ignore rules. Then `script` runs, in which
    // `save` commits all there is. The result is also copied to ../before.
    void start_project(const std::string& script) const {
        scene.shell(R"(rm -rf ../before ../wt ./{*,.[!.]*} ~/{.gitconfig,.config}
            save() { git add -A; git commit -qm more; }
            text() { seq -f "line %g of $1" 20; }
            git init -q -b main; mkdir src; for f in a.txt b.txt src/{one,two,three}.c; do text $f > $f; done
            printf '%s\n' '*.bak' '*.log' '*.o' build/ tmp/ > .gitignore; save
            )" + script +
                    "\ncp -a . ../before");
    }

    // Every file, symlink and folder with its permissions, less git's own.
    [[nodiscard]] std::string whole_picture(const std::string& folder = ".") const {
        return picture(folder) +
               scene.shell("cd " + folder + "; find . -name .git -prune -o -printf '%p %y %m\\n' | sort");
    }

    // All that a patch carries.
    [[nodiscard]] std::string picture(const std::string& folder = ".") const {
        return scene.shell("cd " + folder + R"(; {
            find . -name .git -prune -o -type l -printf '%p -> %l\0' -o -type f -perm -100 -printf '%p runs\0'
            find . -name .git -prune -o -type f -print0 | xargs -0r sha1sum -z; } | sort -z | tr '\0' '\n')");
    }
};

}  // namespace cordon::test
