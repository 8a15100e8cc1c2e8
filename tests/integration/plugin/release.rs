//! What scripts/release.sh writes, and when it refuses.

use std::{fs, path::Path};

use super::archives::{Release, TAG};
use super::{FIVE, names_in};
use crate::support::World;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_archive_and_its_checksum_are_where_binstall_looks() {
    let world = World::without_repository("anywhere");
    let release = Release::new(&world);
    let target = names_in(&world, &release.checkout.join("target"));
    let manifest: toml::Table = world.read(Path::new(PROJECT).join("Cargo.toml")).parse().unwrap();
    let binstall = |key: &str| {
        let template = manifest["package"]["metadata"]["binstall"][key].as_str().unwrap();
        let named = template.replace("{ name }", "crank").replace("{ target }", &target);
        named.replace("{ version }", env!("CARGO_PKG_VERSION"))
    };

    let name = release.archive.file_name().unwrap().to_str().unwrap();
    assert_eq!(binstall("pkg-url"), format!("{{ repo }}/releases/download/{TAG}/{name}"));
    assert_eq!(names_in(&world, &release.dir), format!("{name}\n{name}.sha256"));
    world.sh(r#"cd "$WORLD/my archives" && shasum -a 256 -c *.sha256"#).exits(0).prints("OK");
    world.run("tar", &["-xzf", release.archive.to_str().unwrap()]).ok();
    for binary in FIVE.lines() {
        let path = world.repo.join(binstall("bin-dir").replace("{ bin }", binary));
        world.run(path.to_str().unwrap(), &["--version"]).exits(0).prints(binary);
    }
}

#[test]
fn no_archive_is_written_for_a_wrong_tag_or_a_source_that_changes() {
    let world = World::without_repository("anywhere");
    let release = Release::new(&world);
    fs::remove_dir_all(&release.dir).unwrap();
    release.script("release.sh", &[]).exits(2).says("usage");
    release.script("release.sh", &["--tag", "v99.0.0", "out"]).exits(1).says("does not match the version");
    assert!(!world.repo.join("out").exists());
    release.publish("echo '// second' > src/lib.rs").exits(1).says("changed during the build");
    assert_eq!(names_in(&world, &release.dir), "");
}

#[test]
fn every_file_that_the_binaries_include_counts_as_their_source() {
    let world = World::without_repository("anywhere");
    let list = r#"cd "$0" && . scripts/archive.sh && printf '%s\n' "${BUILD_INPUTS[@]}""#;
    let project = Path::new(PROJECT).canonicalize().unwrap();
    let inputs = world.run("bash", &["-c", list, PROJECT]).ok();
    let include = regex_lite::Regex::new(r#"include_(?:str|bytes)!\(\s*(?:concat!\(\s*)?"([^"]*)""#).unwrap();
    let mut included = Vec::new();
    for entry in ["src", "bin"].iter().flat_map(|dir| walkdir::WalkDir::new(project.join(dir))) {
        let file = entry.unwrap().into_path();
        if file.extension().is_some_and(|extension| extension == "rs") {
            let text = world.read(&file);
            included.extend(include.captures_iter(&text).map(|found| file.with_file_name(&found[1])));
        }
    }
    assert!(!included.is_empty());
    for path in included {
        let path = path.canonicalize().unwrap();
        let is_input = inputs.lines().any(|input| path.starts_with(project.join(input)));
        assert!(is_input, "add {} to BUILD_INPUTS in scripts/archive.sh", path.display());
    }
}
