//! The script that builds and installs the macOS menu bar badge. scripts/test-badge.sh compiles its Swift.

use std::path::Path;

use crate::support::World;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_script_builds_installs_and_removes_with_stand_ins_for_apples_tools() {
    let world = World::without_repository("copy");
    world.run("cp", &["-R", &format!("{PROJECT}/scripts"), &format!("{PROJECT}/swift"), "."]).ok();
    world.script("bin/uname", "echo Linux");
    world.sh("scripts/build-badge.sh").exits(1).says("is for macOS");
    world.script("bin/uname", "echo Darwin");
    world.script("bin/swift", "exit 1");
    world.script("bin/swiftc", r#"touch "$3"; shift 3; for source; do mark compiled "$source"; done"#);
    world.script("bin/launchctl", "mark launchctl \"$1\"");
    world.sh("scripts/build-badge.sh --instal").exits(2).says("usage");
    let program = world.sh("CRANK_HOME=\"$HOME/a & b|c\" scripts/build-badge.sh --install").ok();
    assert!(Path::new(&program).is_file(), "{program}");
    let sources = world.sh("find swift/Sources -name '*.swift' | sort").ok();
    assert_eq!(world.marks("compiled").join("\n"), sources);
    let plist = world.home().join("Library/LaunchAgents/crank.badge.plist");
    for name in ["crank-badge", "alerts"] {
        assert!(
            world
                .read(&plist)
                .contains(&format!("<string>{}/a &amp; b|c/{name}</string>", world.home().display()))
        );
    }
    world.sh("CRANK_HOME=\"$HOME/a & b|c\" scripts/build-badge.sh --uninstall").ok();
    assert_eq!(world.marks("launchctl"), ["bootout", "bootstrap", "bootout"]);
    assert!(!plist.exists() && !Path::new(&program).exists());
}
