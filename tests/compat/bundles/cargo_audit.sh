# shellcheck shell=bash
publish() {
  local database=RustSec/advisory-db.git
  put $database/crates/pad/RUSTSEC-2020-0001.md <<'END'
```toml
[advisory]
id = "RUSTSEC-2020-0001"
package = "pad"
date = "2020-01-01"
[versions]
patched = [">=2"]
```

# A made-up flaw
END
  (cd "$SERVED/$database" && git init -qb main && git add . && git commit -qm one)
  reply https://github.com/$database/info/refs "{\"git\": \"$SERVED\"}"
  reply https://github.com/$database/git-upload-pack "{\"git\": \"$SERVED\"}"
  # Only the database matters here, and not the index's list of yanked crates.
  mkdir .cargo
  printf '[yanked]\nenabled = false\n' >.cargo/audit.toml
  cat >Cargo.lock <<'END'
version = 3
[[package]]
name = "pad"
version = "1.0.0"
source = "registry+https://github.com/rust-lang/crates.io-index"
END
}

first_run() { shows 'A made-up flaw' "$TOOLS/clients/bin/cargo-audit" audit; }
