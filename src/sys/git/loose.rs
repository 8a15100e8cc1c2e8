//! Reads `HEAD` and branches straight from their files. A landing asks for them a dozen times, and
//! starting git takes a hundred times as long. In any doubt there is no answer, and git is asked.

use std::path::Path;

use crate::sys::{files, repo::Location};

/// Stricter than git's rules, so that a name is never a revision such as `main~1`, nor leaves the folder.
fn is_plain_branch(name: &str) -> bool {
    let is_plain = |word: &str| {
        !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_+".contains(&byte))
    };
    name.starts_with("refs/heads/")
        && name.split('/').all(|part| part.split('.').all(is_plain) && !part.ends_with(".lock"))
}

fn first_line(path: &Path) -> Option<String> {
    let text = String::from_utf8(files::read_up_to(path, 4096).ok()?).ok()?;
    text.strip_suffix('\n').map(str::to_owned)
}

/// What `name` stands for in the worktree at `dir`. A ref's own file always overrides `packed-refs`, git
/// replaces it by rename, and a repository in the reftable format has none.
pub(super) fn resolve(dir: &Path, name: &str) -> Option<String> {
    if name != "HEAD" && !is_plain_branch(name) {
        return None;
    }
    let location = Location::at(dir)?;
    let branch = |name: &str| is_plain_branch(name).then(|| first_line(&location.common_dir.join(name)))?;
    let id = if name == "HEAD" {
        let head = first_line(&location.git_dir.join(name))?;
        head.strip_prefix("ref: ").map_or_else(|| Some(head.clone()), branch)?
    } else {
        branch(name)?
    };
    let is_id =
        matches!(id.len(), 40 | 64) && id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    (is_id && id.contains(|digit| digit != '0')).then_some(id)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::git::Git;

    #[test]
    fn the_files_say_what_git_says_or_nothing() {
        let scratch = tempfile::tempdir().unwrap();
        let (main, linked) = (scratch.path().join("main"), scratch.path().join("linked"));
        let run = |line: &str| {
            let settings = "-c user.name=a -c user.email=a@example.invalid -c core.hooksPath=/dev/null";
            Git::at(&main).run(&settings.split(' ').chain(line.split(' ')).collect::<Vec<_>>()).unwrap()
        };
        let check = |dir: &Path, name: &str, is_read: bool| {
            let by_git = Git::at(dir).ask(&["rev-parse", "--quiet", "--verify", name]).unwrap();
            assert_eq!(resolve(dir, name), is_read.then(|| by_git.unwrap()), "{name} in {}", dir.display());
        };
        files::make_dir(&main).unwrap();
        run("-c init.defaultRefFormat=files init -b main");
        check(&main, "HEAD", false);
        run("commit --allow-empty --no-gpg-sign -m one");
        run("worktree add -b crank/a.1+2 ../linked");
        run("commit --allow-empty --no-gpg-sign -m two");
        run("symbolic-ref refs/heads/alias refs/heads/main");
        for dir in [&main, &linked] {
            for name in ["HEAD", "refs/heads/main", "refs/heads/crank/a.1+2"] {
                check(dir, name, true);
            }
            for name in ["main~1", "alias", "crank", "missing", "../heads/main"] {
                check(dir, &format!("refs/heads/{name}"), false);
            }
        }
        run("pack-refs --all");
        check(&main, "HEAD", false);
        run("checkout --detach HEAD~1");
        check(&main, "HEAD", true);
    }
}
