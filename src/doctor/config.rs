//! Checks a valid config for settings that would not do what they seem to.

use std::path::Path;

use anyhow::Result;

use super::findings::{Findings, Health};
use crate::agent;
use crate::config::{Config, LOCAL_FILE_NAME, Pattern};
use crate::error;
use crate::project::{BranchTrust, Project};
use crate::sys::{env, git::Git, text};
use crate::task::FOLDER_NAME;
use crate::words::Supervision;

pub fn examine(findings: &mut Findings, project: &Project, config: &Config) -> Result<()> {
    match BranchTrust::load(project)?.config_blocker() {
        Some(blocker) => {
            findings.add("config", Health::Warn, format!("workers cannot start tasks: {blocker}"))
        }
        None => findings.add("config", Health::Ok, "valid"),
    }
    examine_fallback(findings, project, config);
    let git = project.git().read_only()?;
    examine_local_file(findings, project, &git)?;
    examine_keep(findings, config, &git)
}

fn examine_fallback(findings: &mut Findings, project: &Project, config: &Config) {
    for name in &config.fallback {
        match agent::require(config, &project.home, name, Supervision::Unsupervised) {
            Ok(()) => findings.add("agent", Health::Ok, format!("{name} (a fallback)")),
            Err(error) => {
                let detail = format!("`fallback` skips {name}: {}", error::describe(&error));
                findings.add("agent", Health::Warn, detail);
            }
        }
    }
}

fn examine_local_file(findings: &mut Findings, project: &Project, git: &Git) -> Result<()> {
    let path = format!("{FOLDER_NAME}/{LOCAL_FILE_NAME}");
    if !project.home.join(&path).exists() {
        return Ok(());
    }
    let keys = Config::local_keys(project.tasks.dir())?;
    let keys = if keys.is_empty() { "nothing".to_owned() } else { keys.join(", ") };
    findings.add("config", Health::Ok, format!("{path} is in effect, and sets {keys}"));
    if !git.run_z(&["ls-files", "-z", "--", &path])?.is_empty() {
        let detail = format!("git tracks {path}, so it applies to everyone; run `git rm --cached {path}`");
        findings.add("config", Health::Warn, detail);
    } else if !project.tasks.dir().is_symlink() && !git.ignores(Path::new(&path))? {
        findings.add("config", Health::Warn, format!("git does not ignore {path}; run `crank init`"));
    }
    Ok(())
}

fn examine_keep(findings: &mut Findings, config: &Config, git: &Git) -> Result<()> {
    if config.keep.is_empty() {
        return Ok(());
    }
    let mut tracked = git.run_z(&["ls-files", "-z"])?;
    tracked.retain(|path| config.keep.iter().any(|Pattern(glob)| glob.covers(path)));
    if !tracked.is_empty() {
        let detail = format!(
            "`keep` matches tracked files ({}), but only ignored files are kept between tasks; narrow that \
             entry",
            text::abbreviate_list(&tracked)
        );
        findings.add("keep", Health::Warn, detail);
    }
    Ok(())
}

pub fn examine_check(findings: &mut Findings, project: &Project, config: &Config) {
    let user_home = env::get("HOME").unwrap_or_default();
    let warning = match &config.check {
        Some(check) if names_dir(check, &project.home, Path::new(&user_home)) => format!(
            "`{check}` contains the path of the main checkout, so it may test that and not the task's \
             worktree; use relative paths"
        ),
        Some(check) => return findings.add("check", Health::Ok, check),
        None => {
            "none is set, so you must review all work by agents; set `check` in .crank/config.toml".to_owned()
        }
    };
    findings.add("check", Health::Warn, warning);
}

/// Returns whether a shell command holds the path of `dir`, in full or from the user's home directory.
fn names_dir(command: &str, dir: &Path, user_home: &Path) -> bool {
    let mut spellings = vec![dir.display().to_string()];
    if let Ok(rest) = dir.strip_prefix(user_home) {
        spellings.extend(["~", "$HOME", "${HOME}"].map(|home| format!("{home}/{}", rest.display())));
    }
    let unquoted = command.replace(['"', '\'', '\\'], "");
    let is_in_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
    let is_whole = |(at, path): (usize, &str)| {
        !unquoted[..at].ends_with(is_in_name) && !unquoted[at + path.len()..].starts_with(is_in_name)
    };
    spellings.iter().any(|path| unquoted.match_indices(path.as_str()).any(is_whole))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_names_the_checkout() {
        let rows = [
            ("cd '/home/me/my app' && make", true),
            (r"make -C /home/me/my\ app/web", true),
            ("PYTHONPATH=\"$HOME\"/'my app' pytest", true),
            (r"~/my\ app/test.sh", true),
            ("'/home/me/my app-tools/test'", false),
            ("'/backup/home/me/my app/test'", false),
            ("make test", false),
        ];
        for (command, expected) in rows {
            assert_eq!(
                names_dir(command, Path::new("/home/me/my app"), Path::new("/home/me")),
                expected,
                "{command}"
            );
        }
    }
}
