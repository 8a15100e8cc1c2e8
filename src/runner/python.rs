//! Gives a worktree its own view of the user's Python environment.
//!
//! An editable install makes every import read the main checkout, and a `pip install -e .` in one worktree would
//! redirect it for all. So a run gets a small virtualenv that borrows the user's packages, with the pointers to the
//! main checkout mapped. What the run installs goes there.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;

use super::sidecar;
use crate::error::failure;
use crate::sys::{env, files, path_map::PathMap, process, text};

const TIMEOUT: Duration = Duration::from_mins(1);
const PROJECT_FILES: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];
/// The first entry of `sys.path` is the worktree, whose files must not stand in for these modules.
const DESCRIBE: &str = "import sys; del sys.path[0]; import json, site, sysconfig; print(json.dumps(dict(
    executable=sys.executable, prefix=sys.prefix, is_virtual=sys.prefix != sys.base_prefix,
    sites=[path for path in sys.path if path.endswith('-packages')],
    scripts=[sysconfig.get_path('scripts')] + [site.getuserbase() + '/bin'] * bool(site.ENABLE_USER_SITE))))";
const CREATE: &str = "import sys; del sys.path[0]; import venv; venv.create(sys.argv[1], symlinks=True)";

#[derive(Debug, Deserialize)]
struct Interpreter {
    executable: PathBuf,
    prefix: PathBuf,
    is_virtual: bool,
    sites: Vec<PathBuf>,
    scripts: Vec<PathBuf>,
}

/// A file in `site-packages` that can send imports elsewhere.
#[derive(Debug)]
pub struct Redirect {
    pub path: PathBuf,
    /// Its text, with the main checkout's paths mapped.
    pub text: String,
    pub is_mapped: bool,
}

#[derive(Debug)]
pub struct Overlay {
    pub(super) dir: PathBuf,
    /// The user's interpreter, packages and programs, without which it does not work.
    pub(super) borrowed: Vec<PathBuf>,
    /// The user's virtualenv, if it is one.
    source: Option<PathBuf>,
    /// Whether `setup` makes a virtualenv where the user has theirs, and so must find that active.
    setup_makes_one: bool,
}

/// Returns the `site-packages` directories of a virtualenv.
pub fn sites_of(venv: &Path) -> Result<Vec<PathBuf>> {
    let lib = venv.join("lib");
    Ok(files::names_in(&lib)?
        .iter()
        .map(|name| lib.join(name).join("site-packages"))
        .filter(|it| it.is_dir())
        .collect())
}

pub(super) fn overlays_dir(worktree: &Path) -> PathBuf {
    sidecar::dir(worktree).join("python")
}

pub fn is_virtualenv(dir: &Path) -> bool {
    dir.join("pyvenv.cfg").is_file()
}

/// Reads the files by which editable installs work: `.pth` files, and the modules that some of them import.
pub fn redirects(site: &Path, map: &PathMap) -> Result<Vec<Redirect>> {
    let mut found = Vec::new();
    for name in files::names_in(site)? {
        let is_list = name.ends_with(".pth");
        if !(is_list || name.starts_with('_') && name.ends_with(".py")) {
            continue;
        }
        let path = site.join(&name);
        let Ok(Some(mut original)) = files::read_text(&path) else { continue };
        if is_list {
            // An entry may be relative, or spelt with a link.
            let resolve = |line: &str| match site.join(line).canonicalize() {
                Ok(dir) if !line.is_empty() => format!("{}\n", dir.display()),
                _ => format!("{line}\n"),
            };
            original = original.lines().map(resolve).collect();
        }
        let text = map.text(&original, |_, _| true);
        let is_mapped = text != original;
        if is_list || is_mapped {
            found.push(Redirect { path, text, is_mapped });
        }
    }
    Ok(found)
}

/// Looks as deep as `packages/NAME/`.
fn holds_project(worktree: &Path) -> bool {
    let is_searched = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || (entry.file_type().is_dir() && !name.starts_with('.') && name != "node_modules")
    };
    let mut dirs =
        walkdir::WalkDir::new(worktree).max_depth(2).into_iter().filter_entry(is_searched).flatten();
    dirs.any(|dir| PROJECT_FILES.iter().any(|name| dir.path().join(name).exists()))
}

fn run_python(python: &Path, dir: &Path, script: &str, args: &[&Path]) -> Result<String> {
    let mut command = process::command(python);
    command.current_dir(dir).args(["-c", script]).args(args);
    let output = process::capture(command, b"", TIMEOUT)?;
    anyhow::ensure!(output.succeeded(), "{} failed: {}", python.display(), output.error_text());
    Ok(output.text())
}

impl Interpreter {
    /// Names `lib` and not the whole installation, which may be all of `~/.local`.
    fn paths(&self) -> Vec<PathBuf> {
        let real = self.executable.canonicalize().ok();
        let library = real.and_then(|it| Some(it.parent()?.with_file_name("lib")));
        let mut paths = [&self.sites[..], &self.scripts].concat();
        paths.push(self.executable.clone());
        paths.extend(library);
        paths.extend(self.is_virtual.then(|| self.prefix.clone()));
        paths
    }
}

impl Overlay {
    /// Makes the overlay that the worktree needs, if it needs one and has none yet.
    pub fn of(map: &PathMap, setup: Option<&str>) -> Result<Option<Overlay>> {
        let worktree = &map.to;
        let active = env::get("VIRTUAL_ENV").map(|dir| Path::new(&dir).join("bin/python3"));
        let Some(python) = active.filter(|it| it.exists()).or_else(|| which::which("python3").ok()) else {
            return Ok(None);
        };
        let is_project = holds_project(worktree);
        let is_chosen =
            python.ancestors().nth(2).is_some_and(is_virtualenv) || env::get("CONDA_PREFIX").is_some();
        if !is_project && !is_chosen {
            return Ok(None);
        }
        // A Python that cannot start imports nothing either.
        let Ok(described) = run_python(&python, worktree, DESCRIBE, &[]) else { return Ok(None) };
        let Ok(interpreter) =
            serde_json::from_str::<Interpreter>(described.lines().last().unwrap_or_default())
        else {
            return Ok(None);
        };
        let prefix = interpreter.prefix.canonicalize()?;
        let mut outside_prefix = map.clone();
        outside_prefix.except.push(prefix.clone());
        let mut found = Vec::new();
        for site in &interpreter.sites {
            found.extend(redirects(site, &outside_prefix)?);
        }
        let leads_home = found.iter().any(|it| it.is_mapped) || map.path(&prefix).is_some();
        let may_install = is_project && (interpreter.is_virtual || setup.is_some());
        if !leads_home && !may_install {
            return Ok(None);
        }
        // The name changes with the user's environment, so an overlay is never out of date.
        let scripts: Vec<_> = interpreter.scripts.iter().map(|dir| files::names_in(dir).ok()).collect();
        let hash = text::sha256_hex(format!("{interpreter:?}{found:?}{scripts:?}").as_bytes());
        let dir = overlays_dir(worktree).join(&hash[..8]);
        if let Err(error) = create(&dir, &interpreter, &found, worktree) {
            return Err(failure(
                format!(
                    "cannot create an isolated Python environment for the worktree from {}: {error:#}",
                    prefix.display()
                ),
                "start crank outside that environment, and create a virtualenv in `setup`",
            ));
        }
        let name = prefix.file_name().unwrap_or_default().to_string_lossy();
        let setup_makes_one =
            setup.is_some_and(|it| it.contains("uv venv") || it.contains(&format!("env {name}")));
        let source = interpreter.is_virtual.then(|| prefix.clone());
        Ok(Some(Overlay { dir, borrowed: interpreter.paths(), source, setup_makes_one }))
    }

    /// Whether it stands in for this directory of the main checkout.
    pub(super) fn replaces(&self, dir: &Path) -> bool {
        self.source.as_ref().is_some_and(|source| dir.starts_with(source))
    }

    /// Returns `path` with the overlay in front. The worktree's own virtualenv, at the place of the user's, wins.
    pub(super) fn activate(
        &self,
        map: &PathMap,
        changes: &mut env::Changes,
        path: &OsStr,
    ) -> Result<OsString> {
        let own = self.source.as_ref().and_then(|source| map.path(source));
        if self.source.is_some() {
            let active = own.as_ref().filter(|own| self.setup_makes_one || is_virtualenv(own));
            changes.set("VIRTUAL_ENV", active.unwrap_or(&self.dir));
        }
        let first = own.iter().chain([&self.dir]).map(|venv| venv.join("bin"));
        Ok(std::env::join_paths(first.chain(std::env::split_paths(path)))?)
    }
}

fn create(dir: &Path, interpreter: &Interpreter, redirects: &[Redirect], worktree: &Path) -> Result<()> {
    let ready = dir.join("ready");
    if ready.exists() {
        return Ok(());
    }
    files::remove_tree(dir)?;
    run_python(&interpreter.executable, worktree, CREATE, &[dir])?;
    for site in sites_of(dir)? {
        // Python does not read the `.pth` files of a directory that one names. This one sorts first.
        let borrowed: String = interpreter.sites.iter().map(|site| format!("{}\n", site.display())).collect();
        files::write(&site.join("0-crank.pth"), borrowed)?;
        for redirect in redirects {
            files::write(&site.join(redirect.path.file_name().unwrap_or_default()), &redirect.text)?;
        }
    }
    for scripts in &interpreter.scripts {
        for name in files::names_in(scripts)? {
            borrow_program(interpreter, &scripts.join(&name), &dir.join("bin").join(&name))?;
        }
    }
    files::write(&ready, "")
}

/// Makes one of the environment's programs available in the overlay. A script names its interpreter, so it is wrapped.
fn borrow_program(interpreter: &Interpreter, program: &Path, at: &Path) -> Result<()> {
    if at.symlink_metadata().is_ok() || !files::is_executable(program) {
        return Ok(());
    }
    let head = String::from_utf8_lossy(&files::read_up_to(program, 1024).unwrap_or_default()).into_owned();
    let bin = interpreter.executable.parent().unwrap_or(&interpreter.prefix);
    let is_named = |bin: &Path| head.contains(&*bin.join("python").to_string_lossy());
    if head.starts_with("#!") && (is_named(bin) || is_named(&bin.canonicalize()?)) {
        let [python, script] =
            [&at.with_file_name("python"), program].map(|it| text::quoted(&it.to_string_lossy()));
        return files::write_script(at, &format!("#!/bin/sh\nexec {python} {script} \"$@\"\n"));
    }
    if interpreter.is_virtual { files::symlink(program, at) } else { Ok(()) }
}
