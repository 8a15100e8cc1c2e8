//! What can travel to a runner beside git's objects, and the refusal of what cannot.

use std::path::PathBuf;

use anyhow::Result;

use crate::config::Config;
use crate::error::failure;
use crate::project::{Project, copied_paths};

/// Each takes a round trip. More is an installation, which belongs in `setup`.
const MAX_COPIES: usize = 200;

/// Returns the files that `copy` names, as paths from the top of the checkout.
pub fn copies(project: &Project, config: &Config) -> Result<Vec<PathBuf>> {
    let mut copies = Vec::new();
    for named in copied_paths(&project.home, &config.copy)? {
        for entry in walkdir::WalkDir::new(project.home.join(named.components().as_path())).follow_links(true)
        {
            let entry = entry?;
            if entry.file_type().is_file() {
                copies.push(entry.path().strip_prefix(&project.home)?.to_owned());
            }
            if copies.len() > MAX_COPIES {
                let message = format!(
                    "`copy` matches more than {MAX_COPIES} files, which is too many to send to a runner"
                );
                return Err(failure(message, "create them in `setup`"));
            }
        }
    }
    Ok(copies)
}

/// Fails unless a runner can have all of the project, as it is on `base`.
pub fn require(project: &Project, config: &Config, base: &str) -> Result<()> {
    // With `sync` it may not be fetched yet, and each connection asks again.
    let Some(base) = project.base_tip(base)? else { return Ok(()) };
    let grep = [
        "grep",
        "-l",
        "-E",
        r"^[^#]*([[:space:]]filter=|\[submodule )",
        &base,
        "--",
        ".gitmodules",
        "*.gitattributes",
    ];
    if let Some(found) = project.git().run_optional(&grep)? {
        let what = if found.contains(".gitmodules") {
            "submodules"
        } else {
            "a git filter, such as LFS or git-crypt"
        };
        let message = format!("this repository uses {what}, and crank cannot send those files to a runner");
        return Err(failure(message, "omit `--runner`, or run crank itself on that machine"));
    }
    copies(project, config).map(drop)
}
