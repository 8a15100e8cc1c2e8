//! Notices when the git config or the hooks change under a run. All worktrees share them with the user's checkout,
//! so an agent's `git config user.email` or a `setup` that installs hooks changes the user's own commits.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::hooks;
use crate::runner::{RunContext, Topic};
use crate::sys::{files, text};

const CONFIG: &str = "config";
const HOOKS: &str = "hooks";
/// These change in the ordinary course of pushing a branch, or of checking out submodules and large files.
const ROUTINE_SECTIONS: [&str; 4] = ["branch.", "submodule.", "lfs.", "extensions."];

type Values = BTreeMap<String, Vec<String>>;

fn saved_dir(ctx: &RunContext) -> Result<PathBuf> {
    Ok(ctx.project.private_run_dir(&ctx.run.id)?.join("git-before"))
}

/// The hooks that all checkouts share. Those in a directory of the checkout are its own, and change by landings.
fn shared_hooks(ctx: &RunContext) -> Result<PathBuf> {
    let common_dir = &ctx.project.paths.common_dir;
    let dir = hooks::configured_dir(ctx)?;
    let is_shared = dir.is_absolute() && (dir.starts_with(common_dir) || !dir.starts_with(&ctx.project.home));
    Ok(if is_shared { dir } else { common_dir.join(HOOKS) })
}

fn hooks_in(dir: &Path) -> BTreeMap<String, Option<Vec<u8>>> {
    hooks::names_in(dir)
        .into_iter()
        .map(|name| (name.clone(), files::read(&dir.join(name)).ok().flatten()))
        .collect()
}

/// Saves the settings as they are, unless a worker that has died left its copy.
pub fn remember(ctx: &RunContext) -> Result<()> {
    let saved = saved_dir(ctx)?;
    if saved.join(CONFIG).exists() {
        return Ok(());
    }
    let dir = shared_hooks(ctx)?;
    files::remove_tree(&saved)?;
    for name in hooks::names_in(&dir) {
        files::copy_with_time(
            &dir.join(&name),
            &saved.join(HOOKS).join(&name),
            std::time::SystemTime::now(),
        )?;
    }
    files::write(&saved.join("hooks-path"), dir.as_os_str().as_encoded_bytes())?;
    let config = files::read(&ctx.project.paths.common_dir.join(CONFIG))?;
    files::write_private(&saved.join(CONFIG), config.unwrap_or_default())
}

/// Ends the watch, since what changes while the run waits is not its doing.
pub fn forget(ctx: &RunContext) -> Result<()> {
    files::remove_tree(&saved_dir(ctx)?)
}

fn values_in(ctx: &RunContext, file: &Path) -> Result<Values> {
    // Outside the repository, git reads the file even if the change has broken that.
    let git = ctx.repo_git().in_dir(Path::new("/"));
    let mut values = Values::new();
    for entry in git.run_z(&["config", "-z", "--list", "--file", &file.to_string_lossy()])? {
        let (key, value) = entry.split_once('\n').unwrap_or((&entry, "true"));
        values.entry(key.to_owned()).or_default().push(value.to_owned());
    }
    Ok(values)
}

/// Says for each changed key what it is now, and how to put it back. `saved` is the copy of the old config.
fn config_changes(before: &Values, after: &Values, saved: &str) -> Vec<String> {
    let keys: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    let mut changes = Vec::new();
    for key in keys {
        let [old, new] = [before, after].map(|values| values.get(key).map_or(&[][..], Vec::as_slice));
        if old == new || ROUTINE_SECTIONS.iter().any(|section| key.starts_with(section)) {
            continue;
        }
        // An alert may be sent on, and must not carry a password.
        let is_secret = |text: &String| {
            let text = text.to_lowercase();
            ["token", "password", "secret", "header"].iter().any(|word| text.contains(word))
                || (text.contains("://") && text.contains('@'))
        };
        let quoted = text::quoted(key);
        changes.push(match (old, new) {
            _ if is_secret(key) || old.iter().chain(new).any(is_secret) || old.len() > 1 => {
                let section = key.split('.').next().unwrap_or_default();
                format!("a setting in [{section}] has changed; the old config is in {saved}")
            }
            ([], _) => format!(
                "{key} is now set to `{}`; undo that with `git config --unset-all {quoted}`",
                new.join(", ")
            ),
            ([old, ..], []) => {
                format!("{key} is no longer set; restore it with `git config {quoted} {}`", text::quoted(old))
            }
            ([old, ..], _) => {
                let fix = format!("git config --replace-all {quoted} {}", text::quoted(old));
                format!("{key} is now `{}`; restore it with `{fix}`", new.join(", "))
            }
        });
    }
    changes
}

fn hook_changes(saved: &Path, dir: &Path, archive: &Path) -> Vec<String> {
    let [before, after] = [saved, dir].map(hooks_in);
    let names: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    let mut changes = Vec::new();
    for name in names.into_iter().filter(|name| before.get(*name) != after.get(*name)) {
        let [copy, hook] = [archive, dir].map(|dir| text::quoted(&dir.join(name).to_string_lossy()));
        changes.push(match (before.contains_key(name), after.contains_key(name)) {
            (false, _) => format!("the {name} hook is new; remove it with `rm {hook}`"),
            (true, false) => {
                format!("the {name} hook was removed or disabled; restore it with `cp -p {copy} {hook}`")
            }
            (true, true) => format!("the {name} hook has changed; restore it with `cp -p {copy} {hook}`"),
        });
    }
    changes
}

/// Returns the keys that have been pointed into one of crank's worktrees, each with its old value if it had one.
fn diverted<'v>(before: &'v Values, after: &'v Values, worktrees: &str) -> Vec<(&'v str, Option<&'v str>)> {
    let moved = after.iter().filter(|(_, new)| matches!(&new[..], [value] if value.starts_with(worktrees)));
    let with_old = |(key, _): (&'v String, _)| match before.get(key).map_or(&[][..], Vec::as_slice) {
        [] => Some((key.as_str(), None)),
        [old] if !old.starts_with(worktrees) => Some((key.as_str(), Some(old.as_str()))),
        _ => None,
    };
    moved.filter_map(with_old).collect()
}

fn worktrees_prefix(ctx: &RunContext) -> Result<String> {
    Ok(format!("{}/", ctx.project.worktrees_dir()?.display()))
}

/// Restores each setting that now points into a worktree, as `core.hooksPath` does after some hook installers.
/// The user cannot have meant that: their own hooks would disappear with the worktree.
pub fn restore_diverted(ctx: &RunContext) -> Result<()> {
    let (saved, config) = (saved_dir(ctx)?.join(CONFIG), ctx.project.paths.common_dir.join(CONFIG));
    let worktrees = worktrees_prefix(ctx)?;
    let new_text = String::from_utf8_lossy(&files::read(&config)?.unwrap_or_default()).into_owned();
    if !saved.exists() || !new_text.contains(&worktrees) {
        return Ok(());
    }
    let (before, after) = (values_in(ctx, &saved)?, values_in(ctx, &config)?);
    let set = ["config", "--file", &config.to_string_lossy()];
    for (key, old) in diverted(&before, &after, &worktrees) {
        let change = old.map_or(vec!["--unset", "--", key], |old| vec!["--", key, old]);
        ctx.repo_git().run(&[&set[..], &change].concat())?;
        ctx.run.log(&format!("{key} was pointed into a worktree, so crank restored it"));
    }
    Ok(())
}

/// Raises an alert if the settings differ from those that were remembered, and remembers them as they are now.
pub fn alert_if_changed(ctx: &RunContext) -> Result<()> {
    ctx.project.require_present()?;
    // Whatever cannot be restored is in the alert.
    let _ = restore_diverted(ctx);
    let saved = saved_dir(ctx)?;
    let config = ctx.project.paths.common_dir.join(CONFIG);
    let (Some(old_config), Some(dir)) =
        (files::read(&saved.join(CONFIG))?, files::read_text(&saved.join("hooks-path"))?)
    else {
        return Ok(());
    };
    let new_config = files::read(&config)?.unwrap_or_default();
    let [old_hooks, new_hooks] = [&saved.join(HOOKS), Path::new(&dir)].map(hooks_in);
    if old_config == new_config && old_hooks == new_hooks {
        return Ok(());
    }
    // Runs that were under way together see the same change, and share one alert and one copy.
    let name = text::sha256_hex(format!("{old_config:?}{old_hooks:?}{new_config:?}{new_hooks:?}").as_bytes());
    let archive = ctx.project.private_dir()?.join("git-before").join(&name[..8]);
    let mut changes = hook_changes(&saved.join(HOOKS), Path::new(&dir), &archive.join(HOOKS));
    let old_file = archive.join(CONFIG).display().to_string();
    match values_in(ctx, &config) {
        Ok(after) => {
            let mut before = values_in(ctx, &saved.join(CONFIG))?;
            // Another run had diverted these when the copy was made, and has restored them since.
            for (key, value) in diverted(&after, &before.clone(), &worktrees_prefix(ctx)?) {
                before.insert(key.to_owned(), Vec::from_iter(value.map(str::to_owned)));
            }
            changes.extend(config_changes(&before, &after, &old_file));
        }
        Err(_) => {
            changes.push(format!("{} can no longer be read; the old one is in {old_file}", config.display()))
        }
    }
    if !changes.is_empty() {
        let message = format!(
            "While {} was running, git settings that your checkout shares were changed. The cause may \
             be `setup` or the agent. If you did not want this:\n- {}",
            ctx.run.task_id,
            changes.join("\n- ")
        );
        ctx.warn(Topic::GitSettings, &message);
        if !archive.exists() {
            files::copy_with_time(&saved.join(CONFIG), &archive.join(CONFIG), std::time::SystemTime::now())?;
        }
        if saved.join(HOOKS).exists() && !archive.join(HOOKS).exists() {
            files::rename(&saved.join(HOOKS), &archive.join(HOOKS))?;
        }
        ctx.project.notice(
            &format!("git-settings-{}", &name[..8]),
            "the git config or hooks have changed",
            &message,
        )?;
    }
    forget(ctx)?;
    remember(ctx)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_change_comes_with_its_cure_and_without_secrets() {
        let values = |key: &str, values: &[&str]| {
            Values::from([(key.to_owned(), values.iter().map(|it| it.to_string()).collect())])
        };
        type Texts = &'static [&'static str];
        let rows: [(&str, Texts, Texts, Texts); 6] = [
            (
                "user.name",
                &[],
                &["bot"],
                &["user.name is now set to `bot`; undo that with `git config --unset-all user.name`"],
            ),
            (
                "user.name",
                &["A B"],
                &["bot"],
                &["user.name is now `bot`; restore it with `git config --replace-all user.name 'A B'`"],
            ),
            (
                "core.bare",
                &["false"],
                &[],
                &["core.bare is no longer set; restore it with `git config core.bare false`"],
            ),
            (
                "remote.o.url",
                &["https://me:pw@h/r"],
                &["x"],
                &["a setting in [remote] has changed; the old config is in OLD"],
            ),
            ("branch.a.remote", &[], &["origin"], &[]),
            ("user.name", &["A"], &["A"], &[]),
        ];
        for (key, old, new, expected) in rows {
            assert_eq!(config_changes(&values(key, old), &values(key, new), "OLD"), expected);
        }
    }
}
