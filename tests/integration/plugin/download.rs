//! Installing from a release archive, and what happens when the archive cannot be used.

use std::fs;

use super::archives::{Release, TAG};
use super::{FIVE, load, names_in, remove_rust, stand_in_for_cargo, start_server};
use crate::support::{Outcome, World};

fn install_from(release: &Release, url: &str) -> Outcome {
    release.script("install.sh", &["--no-advice", "--release-url", url])
}

/// With no Rust to fall back on, the install fails and leaves the old one as it was.
#[track_caller]
fn assert_refused(world: &World, release: &Release, url: &str, reason: &str) {
    let bin = world.home().join(".local/bin");
    world.write(bin.join("crank"), "old");
    remove_rust(world);
    let outcome = install_from(release, url).exits(1).says(reason).says("https://rustup.rs");
    assert!(!outcome.stderr.contains("secret"), "{}", outcome.stderr);
    assert_eq!([names_in(world, &bin), world.read(bin.join("crank"))], ["crank", "old"]);
}

#[test]
fn the_first_key_opens_the_picker_without_rust_or_a_question_and_an_update_downloads_too() {
    let world = World::new();
    let release = Release::new(&world);
    let links = world.home().join(".local/bin");
    world.write(links.join("crank-claim"), "mine");
    remove_rust(&world);
    start_server(&world, &format!("set -g @crank-release-url 'http://{}/whole'", release.serve()));
    load(&world, &release.checkout);
    let client = world.attach("work");
    client.press(&["C-b", "T"]);
    client.wait_for("No task is ready");
    client.press(&["Escape"]);
    client.wait_for_no_popup();
    client.wait_for("crank-claim already exists");
    client.wait_for("export PATH=");
    assert_eq!([names_in(&world, &links), world.read(links.join("crank-claim"))], [FIVE, "mine"]);
    world.sh("~/.local/bin/crank status").ok();

    // The window with the advice is still open. It must not hold the update back, or misdirect a key.
    world.write(release.checkout.join("src/lib.rs"), "// second\n");
    release.commit();
    release.publish("prelude='# second'").ok();
    remove_rust(&world);
    world.add_task("paint", "");
    client.press(&["C-b", "T"]);
    client.wait_for("Do paint.");
    world.wait_until("the update is in place", || world.read(links.join("crank")).contains("# second"));
}

#[test]
fn with_its_links_on_the_path_the_first_key_leaves_no_window_behind() {
    let world = World::new();
    let release = Release::new(&world);
    remove_rust(&world);
    world.write(
        world.home().join(".tmux.conf"),
        format!("set -g @crank-release-url '{}'", release.file_url()),
    );
    world.sh(r#"PATH="$WORLD/bin:$HOME/.local/bin:/usr/bin:/bin" tmux new-session -d -s work -n mine"#).ok();
    load(&world, &release.checkout);
    let client = world.attach("work");
    client.press(&["C-b", "T"]);
    client.wait_for("No task is ready");
    world.wait_until("the install's window has closed", || world.window_names() == ["mine"]);
    let has_told = || world.tmux(&["show-messages"]).contains("message: crank is installed");
    assert!(!has_told(), "a message keeps tmux from drawing the picker");
    client.press(&["Escape"]);
    world.wait_until("the user is told of the links", has_told);
    assert_eq!(names_in(&world, &world.home().join(".local/bin")), FIVE);
}

#[test]
fn an_archive_serves_the_source_that_it_was_built_from_and_no_other() {
    let world = World::without_repository("anywhere");
    let release = Release::new(&world);
    let (url, source) = (release.file_url(), release.checkout.join("src/lib.rs"));
    let reason = "built from a different source";
    world.write(&source, "// not committed\n");
    assert_refused(&world, &release, &url, reason);
    release.git(&["checkout", "."]);
    world.write(source.with_file_name("untracked.rs"), "");
    assert_refused(&world, &release, &url, reason);
    release.git(&["clean", "--force", "src"]);

    world.write(release.checkout.join("README.md"), "Only the manual has changed.\n");
    release.commit();
    install_from(&release, &url).ok();
    assert_eq!(names_in(&world, &world.home().join(".local/bin")), FIVE);
    world.sh("~/.local/bin/crank --version").exits(0).prints("crank");
}

#[test]
fn a_download_that_fails_is_named_and_changes_nothing() {
    let world = World::without_repository("anywhere");
    let release = Release::new(&world);
    let server = format!("http://me:secret@{}", release.serve());
    let refused =
        |place: &str, reason| assert_refused(&world, &release, &format!("{server}/{place}"), reason);
    refused("nowhere", "There is no release archive at http://127.0.0.1");
    refused("busy", "HTTP status 503");
    refused("cut", "was cut short");
    assert_refused(&world, &release, "file:///nowhere", "There is no release archive at file:///nowhere/");
    assert_refused(&world, &release, "/nowhere", "must start with https://");

    // This is the real curl, with less patience than the script gives it.
    let impatient =
        r#"for word; do shift; [ "$last" != --speed-time ] || word=1; set -- "$@" "$word"; last=$word; done"#;
    world
        .script("bin/curl", &format!("{impatient}\nexec {} \"$@\"", which::which("curl").unwrap().display()));
    refused("hung", "timed out");
}

#[test]
fn a_damaged_archive_is_named_and_changes_nothing() {
    let world = World::without_repository("anywhere");
    let release = Release::new(&world);
    let refused = |reason| assert_refused(&world, &release, &release.file_url(), reason);
    let mut bytes = fs::read(&release.archive).unwrap();
    world.write(&release.archive, &bytes[..bytes.len() / 2]);
    refused("The archive was cut short");
    // This byte is part of gzip's own checksum.
    let at = bytes.len() - 8;
    bytes[at] ^= 1;
    world.write(&release.archive, bytes);
    refused("The archive is corrupt");
    fs::remove_file(format!("{}.sha256", release.archive.display())).unwrap();
    refused("There is no checksum");
    release.publish("prelude='exit 126'").ok();
    refused("does not run on this machine");
}

#[test]
fn the_source_is_built_when_there_is_no_archive_or_on_request() {
    let world = World::without_repository("anywhere");
    let release = Release::new(&world);
    release.git(&["remote", "add", "origin", &format!("http://{}/me/crank.git", release.serve())]);
    stand_in_for_cargo(&world, "prelude='# from source'");
    let install = |flag| {
        let outcome = release.script("install.sh", &["--no-advice", flag]).exits(0);
        (world.read(world.home().join(".local/bin/crank")).contains("# from source"), outcome.stderr)
    };
    let (is_built, said) = install("--release-url=file:///nowhere");
    assert!(is_built && said.contains("There is no release archive") && said.contains("Building"), "{said}");
    let (is_built, said) = install("--prefix=~/.local");
    assert!(!is_built, "{said}");
    let (is_built, said) = install("--from-source");
    assert!(is_built && !said.contains("Downloading"), "{said}");
}

#[test]
fn each_form_of_origin_leads_to_its_releases_and_shows_no_credentials() {
    let world = World::without_repository("anywhere");
    let release = Release::new(&world);
    remove_rust(&world);
    world.script("bin/curl", r#"for url; do :; done; mark fetched "$url"; printf 404; exit 22"#);
    let install = |origin| {
        release.git(&["config", "remote.origin.url", origin]);
        release.script("install.sh", &[]).exits(1)
    };
    let name = release.archive.file_name().unwrap().display();
    let url = format!("https://forge.invalid/me/crank/releases/download/{TAG}/{name}");
    let origins = [
        "https://forge.invalid/me/crank/",
        "https://git::@forge.invalid/me/crank",
        "https://me:secret@forge.invalid/me/crank.git",
        "ssh://git@forge.invalid:2222/me/crank.git",
        "git@forge.invalid:me/crank.git",
        "forge.invalid:/me/crank",
    ];
    for origin in origins {
        install(origin).says(&format!("There is no release archive at {url}."));
    }
    for origin in ["/srv/a:b/crank", "../crank", "file:///srv/crank"] {
        install(origin).says("no origin on a server");
    }
    assert_eq!(world.marks("fetched"), vec![url; origins.len()]);
}
