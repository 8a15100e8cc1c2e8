//! What one language's tools need in a worktree, and the rules for Cargo and Go.

use super::checkout::Checkout;

/// The `setup_inputs` of a setup that builds the project's own code, which any edit makes stale.
pub const EVERY_FILE: &str = "*";

#[derive(Default)]
pub struct Toolchain {
    /// The manifest that shows this toolchain.
    pub from: String,
    pub setup: Vec<String>,
    /// Runs the tests, if the project has any.
    pub test: Option<String>,
    /// Goes before another command, such as `make test`, so that it finds what `setup` has installed.
    pub run_prefix: &'static str,
    pub keep: Vec<String>,
    pub setup_inputs: Vec<String>,
}

pub fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

impl Toolchain {
    /// Returns this toolchain of the subdirectory `dir` as it is used from the top.
    pub fn within(self, dir: &str) -> Toolchain {
        let command = |command: &str| format!("(cd {dir} && {command})");
        let paths = |paths: &[String]| paths.iter().map(|path| format!("{dir}/{path}")).collect();
        let setup = if self.setup.is_empty() { Vec::new() } else { vec![command(&self.setup.join(" && "))] };
        Toolchain {
            from: format!("{dir}/{}", self.from),
            setup,
            test: self.test.as_deref().map(command),
            run_prefix: "",
            keep: paths(&self.keep),
            setup_inputs: paths(&self.setup_inputs),
        }
    }

    /// Makes a tracked lock file an input. Any other is written by `setup`, and must outlast a skipped one.
    pub fn with_lock_file(mut self, checkout: &Checkout, name: &str) -> Toolchain {
        if checkout.tracks(name) {
            self.setup_inputs.push(name.to_owned());
        } else {
            self.keep.push(name.to_owned());
        }
        self
    }
}

pub fn cargo(checkout: &Checkout) -> Option<Toolchain> {
    let from = checkout.first_tracked(&["Cargo.toml"])?;
    let is_workspace = checkout.toml(from)["workspace"].is_object();
    // An agent's sandbox has no network, so the crates are fetched before it starts.
    let setup = if checkout.tracks("Cargo.lock") { "cargo fetch --locked" } else { "cargo fetch" };
    let test = if is_workspace { "cargo test --workspace" } else { "cargo test" };
    let toolchain = Toolchain {
        from: from.to_owned(),
        setup: strings(&[setup]),
        test: Some(test.to_owned()),
        keep: strings(&["target"]),
        setup_inputs: strings(&["**/Cargo.toml"]),
        ..Toolchain::default()
    };
    Some(toolchain.with_lock_file(checkout, "Cargo.lock"))
}

pub fn go(checkout: &Checkout) -> Option<Toolchain> {
    let from = checkout.first_tracked(&["go.work", "go.mod"])?;
    // `./...` does not reach into a workspace's other modules.
    let test = if from == "go.work" { "go test $(go list -m -f '{{.Path}}/...')" } else { "go test ./..." };
    let mut toolchain = Toolchain {
        from: from.to_owned(),
        test: Some(test.to_owned()),
        // Go's build cache lies outside the worktree but is keyed by its path, so reuse must be on.
        keep: strings(&["go.work.sum"]),
        ..Toolchain::default()
    };
    if !checkout.tracks("vendor/modules.txt") {
        toolchain.setup = strings(&["go mod download"]);
        toolchain.setup_inputs = strings(&["**/go.mod", "**/go.sum", "go.work"]);
    }
    Some(toolchain)
}
