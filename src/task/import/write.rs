//! Writes all the tasks of an import, or none.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::imported::ImportedTask;
use crate::error::failure;
use crate::sys::{files, lock::Lock};
use crate::task::Folder;

/// Writes the files aside first, and then moves them into place. Only the moves can be seen half done,
/// and they take moments.
pub fn all_or_none(folder: &Folder, _lock: &Lock, tasks: &[ImportedTask]) -> Result<()> {
    // The name is fixed, so that each import removes what a killed one has left.
    let staging = folder.dir().join(format!(".import{}", files::TEMP_SUFFIX));
    files::remove_tree(&staging)?;
    if tasks.is_empty() {
        return Ok(());
    }
    let mut placed = Vec::new();
    let written = stage(&staging, tasks).and_then(|staged| {
        for (from, imported) in staged.iter().zip(tasks) {
            let to = folder.path(&imported.id);
            ensure!(to.symlink_metadata().is_err(), "{} already exists", to.display());
            files::rename(from, &to)?;
            placed.push(to);
        }
        Ok(())
    });
    let _ = files::remove_tree(&staging);
    let Err(error) = written else { return Ok(()) };
    placed.retain(|path| files::remove(path).is_err());
    let outcome = match placed.len() {
        0 => "nothing was imported".to_owned(),
        left => format!("{left} of the imported tasks could not be removed"),
    };
    Err(failure(format!("{error:#}; {outcome}"), "fix that, and run the import again"))
}

fn stage(staging: &Path, tasks: &[ImportedTask]) -> Result<Vec<PathBuf>> {
    files::write(&staging.join(".gitignore"), "*\n")?;
    let mut staged = Vec::new();
    for (number, imported) in tasks.iter().enumerate() {
        let path = staging.join(number.to_string());
        files::write(&path, imported.text())?;
        staged.push(path);
    }
    files::flush(&staged)?;
    Ok(staged)
}
