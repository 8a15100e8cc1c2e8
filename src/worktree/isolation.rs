//! Finds what in a worktree would have the check read the main checkout: virtualenvs, and links to the user's
//! dependencies. What can be pointed at the worktree is, and the rest is an error.

use std::path::Path;

use anyhow::Result;

use super::copy;
use crate::error::failure;
use crate::runner::python;
use crate::sys::{files, path_map::PathMap, text};

/// Deep enough for `packages/NAME/node_modules`.
const DEPTH: usize = 3;
const NODE_MODULES: &str = "node_modules";

/// Returns the links that stand for packages in a `node_modules`, scoped ones too.
fn package_links(dir: &Path) -> impl Iterator<Item = walkdir::DirEntry> {
    let is_scope = |entry: &walkdir::DirEntry| entry.file_name().to_string_lossy().starts_with('@');
    let entries = walkdir::WalkDir::new(dir).min_depth(1).max_depth(2).into_iter();
    entries
        .filter_entry(move |it| it.depth() == 2 || it.path_is_symlink() || is_scope(it))
        .flatten()
        .filter(|it| it.path_is_symlink())
}

/// Returns why a directory that is shared with the main checkout makes the check prove that.
fn danger_of_sharing(map: &PathMap, shared: &Path) -> Result<Option<&'static str>> {
    let mut outside = map.clone();
    outside.except.push(shared.to_owned());
    if python::is_virtualenv(shared) {
        for site in python::sites_of(shared)? {
            if python::redirects(&site, &outside)?.iter().any(|it| it.is_mapped) {
                return Ok(Some("a virtualenv with an editable install of the main checkout"));
            }
        }
    }
    let is_source =
        |package: &Path| outside.path(package).is_some_and(|it| !it.iter().any(|name| name == NODE_MODULES));
    if shared.ends_with(NODE_MODULES)
        && package_links(shared).any(|link| link.path().canonicalize().is_ok_and(|it| is_source(&it)))
    {
        return Ok(Some("a node_modules that links to the packages of the main checkout"));
    }
    Ok(shared
        .join(".rustc_info.json")
        .exists()
        .then_some("a directory in which cargo would mistake another checkout's build for this one's"))
}

fn relocate_virtualenv(map: &PathMap, venv: &Path) -> Result<()> {
    for site in python::sites_of(venv)? {
        for redirect in python::redirects(&site, map)?.iter().filter(|it| it.is_mapped) {
            files::write(&redirect.path, &redirect.text)?;
        }
    }
    let bin = venv.join("bin");
    files::names_in(&bin)?.iter().try_for_each(|name| copy::relocate(map, &bin.join(name)))
}

/// Maps what a plain `cp` has brought from the main checkout, and fails for a link that cannot be mapped.
pub fn require(map: &PathMap, task_id: &str) -> Result<()> {
    let mut entries = walkdir::WalkDir::new(&map.to).min_depth(1).max_depth(DEPTH).into_iter();
    while let Some(entry) = entries.next() {
        let Ok(entry) = entry else { continue };
        let path = entry.path();
        if entry.path_is_symlink() {
            let Some(shared) = path.canonicalize().ok().filter(|it| it.is_dir() && !it.starts_with(&map.to))
            else {
                continue;
            };
            let Some(danger) = danger_of_sharing(map, &shared)? else { continue };
            let name = path.strip_prefix(&map.to)?.display();
            return Err(failure(
                format!(
                    "{name} is a link to {}, {danger}, so the check would not test this task's code",
                    shared.display()
                ),
                format!(
                    "install it in the worktree with `setup`, list it in `keep` to save time, and run \
                     `crank retry {} --fresh`",
                    text::quoted(task_id)
                ),
            ));
        } else if !entry.file_type().is_dir() {
            continue;
        } else if path.ends_with(NODE_MODULES) {
            package_links(path).try_for_each(|link| copy::relocate(map, link.path()))?;
            entries.skip_current_dir();
        } else if python::is_virtualenv(path) {
            relocate_virtualenv(map, path)?;
            entries.skip_current_dir();
        }
    }
    Ok(())
}
