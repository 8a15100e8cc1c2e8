//! Finds the files that a task names and the user's checkout has, but a worktree of the base does not.

use std::{fmt, path::Path};

use anyhow::Result;

use super::Project;
use crate::config::{Config, Pattern};
use crate::sys::files;
use crate::task::FOLDER_NAME;

/// Keeps a command line short.
const PATHS_PER_COMMAND: usize = 200;
/// A larger file is left to git to compare, which knows it by its times.
const MAX_COMPARED_BYTES: u64 = 1024 * 1024;
/// A worktree gets its own copy of these from `setup` or the build.
const BUILD_DIRS: [&str; 11] = [
    "node_modules",
    "target",
    "build",
    "dist",
    "out",
    "bin",
    "vendor",
    "venv",
    ".venv",
    ".next",
    "__pycache__",
];
const SECRET_WORDS: [&str; 8] =
    ["secret", "credential", "password", "token", "id_rsa", "id_ed25519", "id_ecdsa", "kubeconfig"];
/// These count between the dots, dashes and slashes of a path, as in `.env.local` and `api-key.txt`.
const SECRET_PARTS: [&str; 21] = [
    "env", "envrc", "vars", "key", "keys", "apikey", "pem", "p12", "pfx", "jks", "keystore", "tfvars",
    "tfstate", "npmrc", "netrc", "pypirc", "pgpass", "htpasswd", "ssh", "aws", "account",
];
const DOCUMENT_EXTENSIONS: [&str; 11] =
    ["md", "markdown", "txt", "rst", "adoc", "org", "pdf", "png", "jpg", "jpeg", "svg"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    /// It is untracked, only staged, or committed on another branch.
    NotOnBase,
    Ignored,
    Modified,
}

#[derive(Debug)]
pub struct UncommittedFile {
    /// From the top of the checkout.
    pub path: String,
    state: State,
    base: String,
}

impl UncommittedFile {
    /// Returns whether no agent may be pointed at the file, and nobody advised to commit it.
    pub fn may_be_secret(&self) -> bool {
        may_be_secret(&self.path, self.state)
    }
}

fn may_be_secret(path: &str, state: State) -> bool {
    let path = path.to_lowercase();
    let is_document = path.rsplit_once('.').is_some_and(|(_, end)| DOCUMENT_EXTENSIONS.contains(&end));
    // Settings such as `config/database.yml` are ignored because of the passwords in them.
    (state == State::Ignored && !is_document)
        || SECRET_WORDS.iter().any(|word| path.contains(word))
        || path.split(['/', '.', '-', '_']).any(|part| SECRET_PARTS.contains(&part))
}

/// Completes a sentence such as "the task names …".
impl fmt::Display for UncommittedFile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let UncommittedFile { path, base, .. } = self;
        let copy = "add it to `copy` in .crank/config.toml";
        match self.state {
            State::Modified => {
                write!(
                    f,
                    "{path}, whose uncommitted changes will not be in the worktree; commit them on `{base}`"
                )
            }
            State::Ignored => {
                write!(
                    f,
                    "{path}, which git ignores, so it will not be in the worktree; if it is needed, {copy}"
                )
            }
            State::NotOnBase => {
                write!(f, "{path}, which is not committed on `{base}`, so it will not be in the worktree; ")?;
                if self.may_be_secret() {
                    write!(f, "if it contains a secret, add it to .gitignore and {copy}; otherwise ")?;
                }
                f.write_str("commit it")
            }
        }
    }
}

/// Returns whether a worktree gets this ignored file without a commit.
fn is_provided(config: &Config, path: &str) -> bool {
    config.copy.iter().chain(&config.keep).any(|Pattern(glob)| glob.covers(path))
        || path.split('/').rev().skip(1).any(|dir| BUILD_DIRS.contains(&dir))
}

fn have_same_bytes(one: &Path, other: &Path) -> bool {
    let read = |path| files::read_up_to(path, MAX_COMPARED_BYTES).ok();
    read(one).is_some_and(|bytes| (bytes.len() as u64) < MAX_COMPARED_BYTES && Some(bytes) == read(other))
}

impl Project {
    /// Returns which of `paths` are uncommitted, or none if git cannot tell. It starts git only if one of
    /// them is a file in the main checkout, and `worktree`, where there is one yet, lacks that file's text.
    pub fn uncommitted_files(
        &self,
        config: &Config,
        base: &str,
        paths: impl IntoIterator<Item = String>,
        worktree: Option<&Path>,
    ) -> Vec<UncommittedFile> {
        let has_arrived =
            |path: &str| worktree.is_some_and(|dir| have_same_bytes(&self.home.join(path), &dir.join(path)));
        let paths =
            Vec::from_iter(paths.into_iter().filter(|path| self.is_own_file(path) && !has_arrived(path)));
        let found =
            paths.chunks(PATHS_PER_COMMAND).flat_map(|paths| self.ask_git(base, paths).unwrap_or_default());
        let is_lacking = |file: &UncommittedFile| match (file.state, worktree) {
            (State::Modified, _) => true,
            (State::Ignored, _) if is_provided(config, &file.path) => false,
            (_, Some(dir)) => !dir.join(&file.path).exists(),
            (_, None) => true,
        };
        found.filter(is_lacking).collect()
    }

    /// Returns whether `path` is a file of the project: not git's, crank's or a submodule's, nor behind a link.
    fn is_own_file(&self, path: &str) -> bool {
        let file = self.home.join(path);
        let mut dirs = Path::new(path).ancestors().skip(1).filter(|dir| !dir.as_os_str().is_empty());
        file.is_file()
            && !Path::new(path).starts_with(".git")
            && Path::new(path).parent() != Some(Path::new(FOLDER_NAME))
            && !dirs.any(|dir| self.home.join(dir).join(".git").exists())
            && file.canonicalize().ok() == self.home.canonicalize().ok().map(|home| home.join(path))
    }

    fn ask_git(&self, base: &str, paths: &[String]) -> Result<Vec<UncommittedFile>> {
        let git = self.git().read_only()?;
        let pathspecs: Vec<String> = paths.iter().map(|path| format!(":(literal){path}")).collect();
        let run = |args: &[&str]| {
            git.run_z(&Vec::from_iter(args.iter().copied().chain(pathspecs.iter().map(String::as_str))))
        };
        let on_base = run(&["ls-tree", "-z", "--name-only", &self.base_ref(base), "--"])?;
        let status = run(&[
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignored",
            "--",
        ])?;
        let judge = |path: &String| {
            let code =
                status.iter().find(|entry| entry.get(3..) == Some(path)).and_then(|entry| entry.get(..2));
            let state = match (on_base.contains(path), code) {
                (true, None | Some("!!")) => return None,
                (true, Some(_)) => State::Modified,
                (false, Some("!!")) => State::Ignored,
                (false, _) => State::NotOnBase,
            };
            let file = UncommittedFile { path: path.clone(), state, base: base.to_owned() };
            // A secret in a tracked file is left uncommitted on purpose.
            (state != State::Modified || !file.may_be_secret()).then_some(file)
        };
        Ok(paths.iter().filter_map(judge).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_may_be_a_secret() {
        let rows = [
            (".env", State::NotOnBase, true),
            ("web/.ENV.local", State::NotOnBase, true),
            ("deploy/server.pem", State::NotOnBase, true),
            ("service-account.json", State::NotOnBase, true),
            ("notes/passwords.txt", State::Ignored, true),
            ("api_key.txt", State::Ignored, true),
            ("config/database.yml", State::Ignored, true),
            ("config/routes.yml", State::NotOnBase, false),
            ("plans/environment.md", State::Ignored, false),
            ("src/keyboard.rs", State::Modified, false),
        ];
        for (path, state, expected) in rows {
            assert_eq!(may_be_secret(path, state), expected, "{path}");
        }
    }
}
