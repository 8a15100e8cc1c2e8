//! Gets from a `sh` to crank at the far end: one that is there already, or else an upload of this very binary.

use std::io::{self, BufRead, Read, Write};
use std::{fs::File, path::Path};

use anyhow::{Context, Result, bail};

use super::protocol::{GREETING, VERSION};
use crate::sys::{env, text};

const WANTS_UPLOAD: &str = "crank-runner wants an upload";
const WRONG_PLATFORM: &str = "crank-runner is on";
const DOES_NOT_START: &str = "crank-runner does not start";
const MAX_BANNER_BYTES: u64 = 64 * 1024;
const HINT: &str = "put a static Linux build of crank on the runner's PATH; scripts/release.sh builds one";

/// Returns this platform as a pattern for `uname -sm`.
fn platform() -> String {
    let system = if cfg!(target_os = "linux") { "Linux" } else { "Darwin" };
    let machine = if cfg!(all(target_os = "macos", target_arch = "aarch64")) {
        "arm64"
    } else {
        std::env::consts::ARCH
    };
    format!("{system} {machine}")
}

/// It is one compound command, since a shell may read ahead: nothing follows it until the far end has spoken.
fn script(size: u64) -> String {
    format!(
        r#"{{ dir="${{CRANK_HOME:-$HOME/.crank}}/runner/.bin/{build}-{size}"; new="$dir/new-{name}"
if [ -x "$dir/crank" ]; then exec "$dir/crank" runner
elif [ "$(crank runner --protocol 2>/dev/null </dev/null)" = {VERSION} ]; then exec crank runner
elif [ "$(uname -sm)" != "{platform}" ]; then echo; echo "{WRONG_PLATFORM} $(uname -sm)"
elif mkdir -p "$dir" && echo && echo "{WANTS_UPLOAD}" && head -c {size} >"$new" && chmod +x "$new"; then
  if [ "$(wc -c <"$new")" -eq {size} ] && "$new" runner --protocol >/dev/null </dev/null; then
    mv "$new" "$dir/crank" && exec "$dir/crank" runner
  else rm -f "$new"; echo "{DOES_NOT_START}"; fi
fi; exit 1; }}
"#,
        build = text::slug(env::VERSION),
        name = text::random_name(8),
        platform = platform(),
    )
}

/// Returns once the far end speaks this protocol.
pub(super) fn greet(input: &mut impl BufRead, output: &mut impl Write, binary: &Path) -> Result<()> {
    let mut binary = File::open(binary).with_context(|| format!("cannot read {}", binary.display()))?;
    // A command that has ended already is noticed below, by the end of its output.
    let _ = output.write_all(script(binary.metadata()?.len()).as_bytes());
    for line in input.take(MAX_BANNER_BYTES).split(b'\n') {
        let line = text::truncate(&String::from_utf8_lossy(&line?), 200);
        if let Some(version) = line.strip_prefix(GREETING).map(str::trim) {
            anyhow::ensure!(
                version == VERSION.to_string(),
                "its crank uses protocol {version} instead of {VERSION}; {HINT}"
            );
            return Ok(());
        } else if let Some(other) = line.strip_prefix(WRONG_PLATFORM) {
            bail!("it has no crank with protocol {VERSION}, and this binary is not built for{other}; {HINT}");
        } else if line == DOES_NOT_START {
            bail!("it has no crank with protocol {VERSION}, and this binary does not run there; {HINT}");
        } else if line == WANTS_UPLOAD {
            let _ = io::copy(&mut binary, output);
        }
    }
    bail!("its command exited before crank started there")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_right_greeting_opens_the_link() {
        let binary = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&binary, "the binary").unwrap();
        let hello = format!("{GREETING} {VERSION}\n");
        // What the far end says, whether it gets the binary, and the error.
        let rows = [
            (format!("Welcome\n\n{hello}"), false, ""),
            (format!("{WANTS_UPLOAD}\n{hello}"), true, ""),
            (format!("{WANTS_UPLOAD}\n{DOES_NOT_START}\n"), true, "does not run there"),
            (format!("{WRONG_PLATFORM} Linux riscv64\n"), false, "not built for Linux riscv64"),
            (format!("{GREETING} 999\n"), false, "uses protocol 999"),
            ("spam\n".repeat(20_000) + &hello, false, "exited before"),
        ];
        for (said, is_uploaded, expected) in rows {
            let mut sent = Vec::new();
            let error = greet(&mut said.as_bytes(), &mut sent, binary.path()).err().map(|it| it.to_string());
            assert!(
                error
                    .as_ref()
                    .map_or(expected.is_empty(), |it| !expected.is_empty() && it.contains(expected)),
                "{error:?}"
            );
            assert_eq!(sent.ends_with(b"the binary"), is_uploaded);
        }
    }
}
