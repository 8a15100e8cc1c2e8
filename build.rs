//! Names the build after its sources. All five binaries of one build share the task cache, and no other does.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    path::Path,
};

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        // An editor's lock file may be a link to nothing.
        fs::read(path).ok().hash(hasher);
        return Ok(());
    }
    let mut paths = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    paths.iter().try_for_each(|path| hash_tree(path, hasher))
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for input in ["src", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
        hash_tree(Path::new(input), &mut hasher)?;
    }
    println!("cargo::rustc-env=CRANK_BUILD_ID={:016x}", hasher.finish());
    Ok(())
}
