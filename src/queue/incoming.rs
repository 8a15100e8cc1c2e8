//! The task files that the remote's base has changed, and that the checkout does not have yet.
//!
//! Every listing asks, so git is started only when one of the two has moved.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::project::Project;
use crate::sys::git::{self, Git, paths::RepoPaths};
use crate::sys::{env, files, text::Fingerprint};
use crate::task::{self, FOLDER_NAME, Folder, Status};

/// A task's file on the remote's base.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RemoteFile {
    /// Both are `None` if the file is deleted or invalid.
    pub status: Option<Status>,
    pub fingerprint: Option<Fingerprint>,
}

impl RemoteFile {
    pub fn is_over(&self) -> bool {
        self.status.is_some_and(Status::is_over)
    }

    /// Reads the files of these tasks in the commit `tip`, in order.
    pub fn read_all(git: &Git, tip: &str, ids: &[&str]) -> Result<Vec<RemoteFile>> {
        let places = |id: &&str| [Folder::path_in_git(id), Folder::archive_path_in_git(id)];
        let names: Vec<String> = ids.iter().flat_map(places).map(|path| format!("{tip}:{path}")).collect();
        let mut found = git.find_blobs(&names)?;
        for blob in &mut found {
            blob.take_if(|blob| blob.size >= task::READ_LIMIT);
        }
        let readable: Vec<&str> = found.iter().step_by(2).flatten().map(|blob| blob.id.as_str()).collect();
        let mut texts = git.read_blobs(&readable)?.into_iter();
        let file = |(id, blobs): (&&str, &[Option<git::BlobInfo>])| match blobs {
            [Some(_), _] => match texts.next().map(|text| task::parse(id, &text)) {
                Some(Ok(task)) => {
                    RemoteFile { status: Some(task.status), fingerprint: Some(task.fingerprint) }
                }
                _ => RemoteFile::default(),
            },
            [None, Some(_)] => RemoteFile { status: Some(Status::Closed), fingerprint: None },
            _ => RemoteFile::default(),
        };
        Ok(ids.iter().zip(found.chunks(2)).map(file).collect())
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Cache {
    head: Option<String>,
    tip: String,
    files: BTreeMap<String, RemoteFile>,
}

/// Returns the checked-out commit. It usually starts no git.
fn head(git: &Git) -> Result<Option<String>> {
    if let (Some(branch), Some(paths)) = (git.current_branch()?, RepoPaths::at(git.dir()))
        && let Ok(Some(loose)) = files::read_text(&paths.common_dir.join(git::branch_ref(&branch)))
        && git::is_id(loose.trim_end())
    {
        return Ok(Some(loose.trim_end().to_owned()));
    }
    git.resolve("HEAD")
}

fn compare(git: &Git, head: Option<&str>, tip: &str) -> Result<BTreeMap<String, RemoteFile>> {
    let fork = head.map(|head| git.merge_base(head, tip)).transpose()?.flatten();
    let dir = format!("{FOLDER_NAME}/");
    let paths = match &fork {
        Some(fork) => {
            git.run_z(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", fork, tip, "--", &dir])?
        }
        None => git.run_z(&["ls-tree", "-r", "-z", "--name-only", tip, "--", &dir])?,
    };
    let ids: Vec<&str> = paths.iter().filter_map(|path| Folder::id_in_git(path)).collect();
    let files = RemoteFile::read_all(git, tip, &ids)?;
    Ok(ids.into_iter().map(str::to_owned).zip(files).collect())
}

/// Returns them by id. `tip` is that of the remote's base.
pub(super) fn list(project: &Project, tip: &str) -> Result<BTreeMap<String, RemoteFile>> {
    let git = project.git();
    let head = head(&git)?;
    if head.as_deref() == Some(tip) {
        return Ok(BTreeMap::new());
    }
    let path = project.store.dir().join("cache/incoming.json");
    let cached: Cache = files::read_json(&path).ok().flatten().unwrap_or_default();
    if cached.head == head && cached.tip == tip {
        return Ok(cached.files);
    }

    // A partial clone would go to the network for a file that it lacks.
    let mut offline = env::Changes::default();
    offline.set("GIT_NO_LAZY_FETCH", "1");
    let cache =
        Cache { files: compare(&git.with_env(offline), head.as_deref(), tip)?, head, tip: tip.to_owned() };
    let _ = files::write_json(&path, &cache);
    Ok(cache.files)
}
