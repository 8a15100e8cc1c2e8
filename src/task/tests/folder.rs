use std::os::unix::fs::{MetadataExt, symlink};
use std::time::Duration;

use super::*;
use crate::sys::{clock::poll_until, process};

fn ids(list: &TaskList) -> (Vec<&str>, Vec<&str>) {
    (list.tasks.iter().map(|task| &*task.id).collect(), list.invalid.iter().map(|file| &*file.id).collect())
}

/// Returns the directory with a cache in `dir`, which it fills once the files are old enough.
fn with_full_cache(plain: &Folder, dir: &TempDir) -> Folder {
    let cached = plain.clone().cached_in(dir.path().join("cache"));
    let poll = || (cached.list().is_ok() && dir.path().join("cache/tasks").exists()).then_some(());
    poll_until(Duration::from_mins(1), poll).expect("the cache is written");
    cached
}

#[test]
fn a_file_that_is_nearly_a_task_is_listed_as_invalid() {
    let (_dir, folder) = empty_folder();
    let ignored = ["README.md", "Readme.MD", "AGENTS.md", ".a.md", ".md", "a.md~", "a.md.orig", "notes.txt"];
    for name in ["a.md", "a-b.md", "b.MD", "c.markdown", "d.md.txt", "e\nf.md"].iter().chain(&ignored) {
        fs::write(folder.dir().join(name), "# A").unwrap();
    }
    let list = folder.list().unwrap();
    assert_eq!(ids(&list), (vec!["a", "a-b"], vec!["b.MD", "c.markdown", "d.md.txt", "e\nf"]));
    assert!(list.problem("b.MD").unwrap().cause.contains("rename it to `b.md`"));
    for Invalid { id, problem } in list.invalid {
        assert_eq!(folder.read(&id), Some(Err(problem)));
    }
    assert_eq!(folder.read("../.crank/a"), None);
}

#[test]
#[cfg(target_os = "linux")] // macOS refuses such names.
fn a_name_that_is_not_utf8_is_listed_as_invalid() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};
    let (_dir, folder) = empty_folder();
    fs::write(folder.dir().join(OsStr::from_bytes(b"caf\xe9.md")), "").unwrap();
    assert!(folder.list().unwrap().problem("caf\u{fffd}.md").unwrap().cause.contains("not UTF-8"));
}

#[test]
fn what_is_no_ordinary_file_is_refused_without_waiting() {
    let (dir, folder) = empty_folder();
    assert!(process::command("mkfifo").arg(folder.path("fifo")).status().unwrap().success());
    symlink("loop.md", folder.path("loop")).unwrap();
    symlink("gone", folder.path("dangling")).unwrap();
    symlink("/dev/zero", folder.path("device")).unwrap();
    fs::create_dir(folder.path("folder")).unwrap();
    fs::File::create(folder.path("huge")).unwrap().set_len(1 << 36).unwrap();
    let list = with_full_cache(&folder, &dir).list().unwrap();
    assert_eq!(ids(&list), (vec![], vec!["dangling", "device", "fifo", "folder", "huge", "loop"]));
    assert!(list.problem("huge").unwrap().cause.contains("1 MiB"));
    for file in list.invalid {
        assert!(folder.edit(&file.id, |document| document.set("a", "b")).is_err());
    }
}

#[test]
fn an_archived_task_is_closed_whatever_it_says() {
    let (_dir, folder) = empty_folder();
    fs::create_dir(folder.archive_dir()).unwrap();
    for (name, text) in
        [("archive/a.md", "# A"), ("archive/b.md", "---"), ("archive/c.md", ""), ("c.md", "# C")]
    {
        fs::write(folder.dir().join(name), text).unwrap();
    }
    let list = folder.list().unwrap();
    let statuses: Vec<_> = list.tasks.iter().map(|task| (&*task.id, task.status)).collect();
    assert_eq!(statuses, [("a", Status::Closed), ("b", Status::Closed), ("c", Status::Open)]);
    for task in list.tasks {
        assert_eq!(folder.task(&task.id).unwrap(), task);
    }
}

#[test]
fn the_cache_sees_an_edit_that_keeps_size_and_modification_time() {
    let (dir, plain) = empty_folder();
    let target = dir.path().join("linked");
    fs::write(&target, fenced("priority: 1")).unwrap();
    symlink(&target, plain.path("a")).unwrap();
    let cached = with_full_cache(&plain, &dir);
    let stored = || dir.path().join("cache/tasks").metadata().unwrap().ino();
    let before = stored();
    assert_eq!(cached.list().unwrap(), plain.list().unwrap());
    assert_eq!(stored(), before);

    let modified = target.metadata().unwrap().modified().unwrap();
    for priority in (1..=5).cycle().take(200) {
        fs::write(&target, fenced(&format!("priority: {priority}"))).unwrap();
        fs::File::open(&target).unwrap().set_modified(modified).unwrap();
        assert_eq!(cached.list().unwrap().tasks[0].priority, Priority(priority));
    }
}

#[test]
fn a_large_folder_lists_alike_with_a_cache_without_one_and_where_none_can_be_written() {
    let (dir, plain) = empty_folder();
    for number in 0..2500 {
        fs::write(plain.path(&number.to_string()), fenced(&format!("priority: {}", number % 6))).unwrap();
    }
    let expected = plain.list().unwrap();
    assert_eq!(with_full_cache(&plain, &dir).list().unwrap(), expected);
    assert_eq!(plain.clone().cached_in(plain.path("0").join("cache")).list().unwrap(), expected);
}
