//! Reads many files of a tree with one git process, as they are stored: no filter or diff driver runs.

use anyhow::{Context, Result};

use super::Git;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Link,
    Submodule,
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// Bytes that are not UTF-8 are replaced, so read the content by `id`.
    pub path: String,
    pub kind: EntryKind,
    pub id: String,
}

/// One path before and after. The two paths differ if it was renamed.
#[derive(Clone, Debug)]
pub struct RawChange {
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

#[derive(Clone, Debug)]
pub struct BlobInfo {
    pub id: String,
    pub size: u64,
}

fn entry(mode: &str, id: &str, path: &str) -> Option<Entry> {
    let kind = match mode {
        "000000" => return None,
        "120000" => EntryKind::Link,
        "160000" => EntryKind::Submodule,
        _ => EntryKind::File,
    };
    Some(Entry { path: path.to_owned(), kind, id: id.to_owned() })
}

fn blob_info(header: &str) -> Option<BlobInfo> {
    let [id, "blob", size] = header.split(' ').collect::<Vec<_>>()[..] else { return None };
    Some(BlobInfo { id: id.to_owned(), size: size.parse().ok()? })
}

fn one_per_line(names: &[impl AsRef<str>]) -> Vec<u8> {
    // A name with a line break would get two answers. An empty name gets one, which says that it is missing.
    let line = |name: &str| if name.contains(['\n', '\r', '\0']) { "\n".into() } else { format!("{name}\n") };
    names.iter().flat_map(|name| line(name.as_ref()).into_bytes()).collect()
}

impl Git<'_> {
    /// Lists what differs between two trees or commits, with renames.
    pub fn raw_changes(&self, from: &str, to: &str) -> Result<Vec<RawChange>> {
        let command = ["diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none"];
        let fields =
            self.run_z(&[&command[..], &["-M", "-l1000", "--end-of-options", from, to, "--"]].concat())?;
        let mut fields = fields.iter();
        let mut changes = Vec::new();
        while let Some(header) = fields.next() {
            let columns: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
            let (&[old_mode, new_mode, old_id, new_id, status], Some(old_path)) =
                (&columns[..], fields.next())
            else {
                anyhow::bail!("git diff-tree printed a line that crank cannot read");
            };
            let new_path = if status.starts_with('R') { fields.next().unwrap_or(old_path) } else { old_path };
            changes.push(RawChange {
                old: entry(old_mode, old_id, old_path),
                new: entry(new_mode, new_id, new_path),
            });
        }
        Ok(changes)
    }

    /// Looks up each id or `TREE:PATH`. A name that is missing or is no blob gives `None`.
    pub fn find_blobs(&self, names: &[impl AsRef<str>]) -> Result<Vec<Option<BlobInfo>>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let output = self.run_with_stdin(&["cat-file", "--batch-check", "--buffer"], &one_per_line(names))?;
        Ok(output.text().split('\n').map(blob_info).collect())
    }

    /// Reads these blobs whole, in order. The caller bounds their sizes.
    pub fn read_blobs(&self, ids: &[&str]) -> Result<Vec<Vec<u8>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let output = self.run_with_stdin(&["cat-file", "--batch", "--buffer"], &one_per_line(ids))?;
        let mut rest = &output.stdout[..];
        let mut next = || {
            let (header, body) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')? + 1);
            let size = usize::try_from(blob_info(str::from_utf8(header).ok()?.trim_end())?.size).ok()?;
            rest = body.get(size + 1..)?;
            Some(body[..size].to_vec())
        };
        ids.iter().map(|id| next().with_context(|| format!("git cannot read the blob {id}"))).collect()
    }
}
