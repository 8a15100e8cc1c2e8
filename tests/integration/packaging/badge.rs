//! The macOS menu bar badge, as far as it can be tested with no Swift compiler.

use std::path::Path;

use crate::support::World;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

fn has_syntax_error(source: &str) -> bool {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_swift::LANGUAGE.into()).unwrap();
    parser.parse(source, None).unwrap().root_node().has_error()
}

#[test]
fn the_swift_sources_parse() {
    assert!(has_syntax_error("func broken( {"));
    for file in ["Package.swift", "Sources/CrankBadge/AlertFolder.swift", "Sources/CrankBadge/main.swift"] {
        let source = std::fs::read_to_string(Path::new(PROJECT).join("swift").join(file)).unwrap();
        assert!(!has_syntax_error(&source), "{file}");
    }
}

#[test]
fn the_script_builds_installs_and_removes_with_stand_ins_for_apples_tools() {
    let world = World::without_repository("copy");
    world.run("cp", &["-R", &format!("{PROJECT}/scripts"), &format!("{PROJECT}/swift"), "."]).ok();
    world.script("bin/uname", "echo Linux");
    world.sh("scripts/build-badge.sh").exits(1).says("is for macOS");
    world.script("bin/uname", "echo Darwin");
    world.script("bin/swift", "exit 1");
    world.script("bin/swiftc", "out=$3; shift 3; cat \"$@\" > \"$out\"");
    world.script("bin/launchctl", "mark launchctl \"$1\"");
    world.sh("scripts/build-badge.sh --instal").exits(2).says("usage");
    let program = world.sh("CRANK_HOME=\"$HOME/a & b|c\" scripts/build-badge.sh --install").ok();
    assert!(world.read(&program).contains("NSStatusBar"));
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
