//! Task files as people write them, through the programs: broken, hand-made, contended, and very many.

use std::{
    fs,
    hash::{DefaultHasher, Hasher},
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use crank::sys::{clock::poll_until, encoding::Encoding};
use rustix::process::Signal;
use serde_json::json;

use crate::support::World;

#[test]
fn broken_files_are_named_and_left_alone_while_the_others_run() {
    let world = World::new();
    for id in ["a", "b", "c"] {
        world.add_command(id, &format!("touch {id}"), "");
    }
    let broken = [
        (
            "twice.md",
            "---\nsupervision: unsupervised\nstatus: open\nstatus: closed\n---\n",
            "line 4: `status`",
        ),
        (
            "unclosed.md",
            "---\nsupervision: unsupervised\n\nText\n",
            "line 1: the frontmatter is never closed",
        ),
        ("upper.MD", "---\nsupervision: unsupervised\n---\n", "a task file must end in `.md`"),
    ];
    for (name, text, _) in broken {
        world.write(format!(".crank/{name}"), text);
    }
    let worker = world.drain().exits(0);
    assert_eq!(world.landed(), ["a", "b", "c"]);
    let (rows, doctor) = (world.json(&["task", "list"]), world.crank(&["doctor"]));
    for ((name, text, cause), row) in broken.into_iter().zip(rows.as_array().unwrap()) {
        let path = world.repo.join(".crank").join(name);
        assert_eq!(json!([row["phase"], row["path"]]), json!(["invalid", path]));
        assert!(row["problem"].as_str().unwrap().starts_with(cause), "{row}");
        let why = world.crank(&["why", row["id"].as_str().unwrap()]);
        for said in [&worker.stderr, &doctor.stdout, &why.stdout] {
            assert!(said.contains(&format!("{}: {cause}", path.display())), "{said}");
        }
        assert_eq!(world.read(path), text);
    }
    assert_eq!(rows.as_array().unwrap().len(), broken.len());
}

#[test]
fn a_fifo_is_not_handed_to_the_editor() {
    let world = World::new();
    let editor = world.script("editor", "mark opened");
    world
        .sh(&format!("mkfifo .crank/a.md && EDITOR={editor} crank task edit a"))
        .exits(1)
        .says("not a regular file");
    assert!(world.marks("opened").is_empty());
}

#[test]
fn from_open_to_closed_only_cranks_own_lines_change() {
    let text = "---\nowner: @me\n# why\nStatus: open # for now\nmeta:\n  status: mine\n  size: [1, 2]\n\
        supervision: unsupervised\nrun: touch made\n---\nAbove\n\n---\n\nstatus: open";
    let ways = [
        (Encoding::Utf8, "\n", true),
        (Encoding::Utf8, "\r\n", true),
        (Encoding::Utf8WithBom, "\r\n", false),
        (Encoding::Utf16Little, "\r\n", true),
    ];
    for (encoding, end, is_tracked) in ways {
        let world = World::new();
        let saved = |text: &str| encoding.encode(&text.replace('\n', end));
        world.write(".crank/a.md", saved(text));
        if is_tracked {
            world.commit_all();
        }
        world.drain().ok();
        let bytes = fs::read(world.repo.join(".crank/a.md")).unwrap();
        let after = Encoding::decode(&bytes).unwrap().1;
        let closed = after.lines().find(|line| line.starts_with("closed: ")).unwrap();
        let expected =
            text.replace("Status: open", "Status: closed").replace("made\n", &format!("made\n{closed}\n"));
        assert_eq!(bytes, saved(&expected), "{after}");
    }
}

#[test]
fn a_task_that_git_checks_out_as_utf16_lands() {
    let world = World::new();
    world.write(".gitattributes", ".crank/*.md working-tree-encoding=UTF-16LE-BOM\n");
    let task = "---\nsupervision: unsupervised\nrun: touch made\n---\n";
    world.write(".crank/a.md", Encoding::Utf16Little.encode(task));
    world.commit_all();
    world.drain().ok();
    assert_eq!(world.landed(), ["a"]);
}

/// Ends the reader's loop even if the writers' side fails.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[test]
fn parallel_edits_are_all_kept_and_never_seen_in_part() {
    let world = World::new();
    let body = "A long body, which takes a while to write.\n".repeat(2000);
    world.write(".crank/a.md", format!("---\ntitle: Whole\n---\n{body}"));
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                let rows = world.json(&["task", "list"]);
                assert_eq!(
                    json!([rows[0]["title"], rows[0]["phase"], rows[1]]),
                    json!(["Whole", "ready", null])
                );
            }
        });
        let _over = SetOnDrop(&is_over);
        let mut usual = Duration::ZERO;
        for round in 0..100_u32 {
            let (value, start) = (format!("round{round}"), Instant::now());
            let mut writers = ["left", "right"]
                .map(|key| (key, world.spawn(world.command("crank", &["task", "set", "a", key, &value]))));
            let kills = round % 4 == 3;
            if kills {
                // Each time at a later point of a writer's life.
                poll_until(usual * round / 100, || (!writers[0].1.is_running()).then_some(()));
                writers[0].1.signal(Signal::KILL);
            }
            let outcomes = writers.map(|(key, writer)| (key, writer.wait()));
            usual = start.elapsed();
            let text = world.read(".crank/a.md");
            assert!(text.ends_with(&body));
            for (key, outcome) in outcomes.into_iter().filter(|(_, outcome)| !kills || outcome.code.is_some())
            {
                outcome.ok();
                assert!(text.contains(&format!("\n{key}: {value}\n")), "{key} of {value} is lost");
            }
        }
    });
}

#[test]
fn a_chain_of_ten_thousand_dependencies_works() {
    let world = World::new();
    for number in 1..=10_000 {
        let text = format!("---\nsupervision: unsupervised\ndepends_on: [t{}]\n---\n", number - 1);
        fs::write(world.repo.join(format!(".crank/t{number}.md")), text).unwrap();
    }
    world.add_unsupervised("t0", "");
    assert_eq!(world.claim(&[]).ok(), "t0");
    world.crank(&["done", "t0"]).ok();
    assert_eq!(world.claim(&["--dry-run"]).ok(), "t1");
    world.crank(&["why", "t10000"]).prints("t9999");
    world.crank(&["task", "dep", "add", "t1", "t10000"]).exits(4).says("cycle");
    world.add_task("t1", "depends_on: [t10000]");
    world.crank(&["why", "t10000"]).prints("cycle");
}

fn filled_cache(world: &World) -> PathBuf {
    let path = world.state_dir().join("cache/tasks");
    world.wait_until("the cache is written", || {
        world.crank(&["task", "list"]).code == Some(0) && path.exists()
    });
    path
}

#[test]
fn the_cache_may_be_damaged_deleted_or_unwritable() {
    let world = World::new();
    world.add_task("a", "priority: 5");
    let (cache, list) = (filled_cache(&world), || world.crank(&["task", "list", "--json"]).exits(0));
    let expected = list().stdout;
    for harm in ["echo junk > tasks", "rm -r ../cache", "rm -r ../cache && touch ../cache"] {
        filled_cache(&world);
        world.sh(&format!("cd {} && {harm}", cache.parent().unwrap().display())).ok();
        let after = list();
        assert_eq!((&after.stdout, after.stderr.as_str()), (&expected, ""));
    }
}

#[test]
fn a_worker_runs_the_command_in_the_file_and_not_the_one_in_the_cache() {
    let world = World::new();
    world.add_unsupervised("a", "labels: [genuine]\nrun: touch genuine");
    let cache = filled_cache(&world);
    let mut records = fs::read(&cache).unwrap();
    records.truncate(records.len() - 8);
    while let Some(at) = records.windows(7).position(|bytes| bytes == b"genuine") {
        records[at..at + 7].copy_from_slice(b"altered");
    }
    let mut seal = DefaultHasher::new();
    seal.write(env!("CRANK_BUILD_ID").as_bytes());
    seal.write(&records);
    records.extend(seal.finish().to_le_bytes());
    world.write(&cache, records);
    assert_eq!(world.json(&["task", "list"])[0]["labels"], json!(["altered"]), "the altered cache is in use");
    world.drain().ok();
    assert!(world.repo.join("genuine").exists() && !world.repo.join("altered").exists());
}
