// A real bare git repository.
import { spawnSync } from "node:child_process";

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function need(condition, status, message) {
  if (!condition) throw new Refusal(status, message);
  return condition;
}

export class Repository {
  constructor(root, name, parent) {
    this.name = name;
    this.folder = `${root}/${name}.git`;
    this.activity = [];
    this.known = new Map();
    const make = parent ? ["clone", "--bare", "--shared", parent.folder] : ["init", "--bare", "--initial-branch=main"];
    spawnSync("git", [...make, "--quiet", "--template=", this.folder]);
    this.branches = this.readBranches();
  }

  attempt(args, { input, env } = {}) {
    const identity = ["-c", "user.name=GitHub", "-c", "user.email=noreply@github.com"];
    return spawnSync("git", [...identity, ...args], {
      input,
      maxBuffer: 1 << 28,
      env: { PATH: process.env.PATH, GIT_DIR: this.folder, ...env },
    });
  }

  git(args, options) {
    const { status, stdout, stderr } = this.attempt(args, options);
    need(status === 0, 422, String(stderr));
    return String(stdout).replace(/\n$/, "");
  }

  // For questions about fixed commits, whose answers never change.
  remember(key, compute) {
    if (!this.known.has(key)) this.known.set(key, compute());
    return this.known.get(key);
  }

  readBranches() {
    const lines = this.git(["for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"]).split("\n");
    return new Map(lines.filter(Boolean).map((line) => line.split(" ")));
  }

  commitOf(ref) {
    const branch = this.branches.get(ref.replace(/^refs\/heads\//, ""));
    return branch ?? need(/^[0-9a-f]{40}$/.test(ref) && this.attempt(["cat-file", "-e", ref]).status === 0 && ref, 404, "Not Found");
  }

  file(commit, path) {
    const paths = this.remember(`paths ${commit}`, () => this.git(["ls-tree", "-rz", "--name-only", commit]).split("\0"));
    if (!paths.includes(path)) return undefined;
    return this.remember(`file ${commit}:${path}`, () => this.attempt(["cat-file", "blob", `${commit}:${path}`]).stdout);
  }

  // Newest first.
  log(range) {
    const read = () => this.git(["log", "-z", "--format=%H%B", range]).split("\0").filter(Boolean);
    return (range.includes("main") ? read() : this.remember(`log ${range}`, read)).map((one) => ({ oid: one.slice(0, 40), message: one.slice(40).trim() }));
  }

  isAncestor(older, newer) {
    return this.remember(`${older}<${newer}`, () => this.attempt(["merge-base", "--is-ancestor", older, newer]).status === 0);
  }

  // The tree of a merge, or undefined if it conflicts.
  merged(base, head) {
    return this.remember(`${base}+${head}`, () => {
      const { status, stdout } = this.attempt(["merge-tree", "--write-tree", base, head]);
      return status === 0 ? String(stdout).trim() : undefined;
    });
  }

  files(base, head) {
    return this.remember(`${base}...${head}`, () => {
      const diff = (...more) => this.git(["diff", "--no-renames", `${base}...${head}`, ...more]);
      const patches = diff().split(/^diff --git /m).slice(1).map((text) => text.match(/^@@[^]*/m)?.[0].replace(/\n$/, ""));
      // A file whose type changes has two patches. GitHub leaves out a long one.
      return [...diff("--name-status", "-z").matchAll(/(.)\0([^\0]+)\0/g)].map(([, status, filename]) => {
        const patch = patches.splice(0, status === "T" ? 2 : 1).at(-1);
        return { filename, status: { A: "added", D: "removed" }[status] ?? "modified", patch: patch?.length > 100_000 ? undefined : patch };
      });
    });
  }

  tree(base, entries) {
    const env = { GIT_INDEX_FILE: `${this.folder}/scratch-index` };
    this.git(["read-tree", base ?? "--empty"], { env });
    const lines = entries.map(({ path, mode, sha }) => `${sha ? `${mode} ${sha}` : `0 ${"0".repeat(40)}`}\t${path}\0`);
    this.git(["update-index", "-z", "--index-info"], { env, input: lines.join("") });
    return this.git(["write-tree"], { env });
  }

  blob(bytes) {
    return this.git(["hash-object", "-w", "--stdin"], { input: bytes });
  }

  commit(tree, parents, message) {
    return this.git(["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent])], { input: message });
  }
}
