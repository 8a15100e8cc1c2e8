//! The proposal for uv, Poetry and pip. Each installs into a `.venv` of the worktree's own.

use serde_json::Value;

use super::checkout::{self, Checkout};
use super::toolchain::{EVERY_FILE, Toolchain, strings};
use crate::sys::text;

const ACTIVATE: &str = ". .venv/bin/activate && ";
/// pip and Poetry leave a dependency installed after the project has dropped it.
const REMOVE_VENV: &str = "rm -rf .venv";
/// Poetry installs into whichever environment is active, and else into one outside the project.
const POETRY: &str = "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true \
                      POETRY_VIRTUALENVS_IN_PROJECT=true poetry";
/// The usual names of the extras, groups and requirements files that tests need.
const TEST_SETS: [&str; 4] = ["dev", "test", "tests", "testing"];
const NATIVE_BACKENDS: [&str; 3] = ["maturin", "mesonpy", "scikit_build_core.build"];
/// The settings that name a source file which the build writes from git's tags.
const VERSION_FILES: [&str; 3] = [
    "/tool/setuptools_scm/version_file",
    "/tool/setuptools_scm/write_to",
    "/tool/hatch/build/hooks/vcs/version-file",
];

struct Project<'a> {
    checkout: &'a Checkout<'a>,
    pyproject: Value,
}

pub fn detect(checkout: &Checkout) -> Option<Toolchain> {
    let manifests = ["pyproject.toml", "setup.py", "requirements.txt", "requirements/base.txt", "pytest.ini"];
    let from = checkout.first_tracked(&manifests)?;
    let project = Project { checkout, pyproject: checkout.toml("pyproject.toml") };
    let installer = if checkout.tracks("poetry.lock") && !checkout.tracks("uv.lock") {
        Some(project.poetry())
    } else if checkout.has("uv.lock") || project.uses("uv", "uv_build") {
        Some(project.uv())
    } else if project.uses("poetry", "poetry.core.masonry.api") {
        Some(project.poetry())
    } else {
        project.pip()
    };
    let Some(mut toolchain) = installer else {
        // The project names no dependencies, so only the user's own Python can have them.
        let test = Some(format!("python3 {}", project.test_arguments()?));
        return Some(Toolchain { from: from.to_owned(), test, ..Toolchain::default() });
    };
    toolchain.from = from.to_owned();
    toolchain.test = project.test_arguments().map(|it| format!("{}python {it}", toolchain.run_prefix));
    toolchain.keep.extend(strings(&[".venv", "*.egg-info"]));
    toolchain.keep.extend(project.version_file());
    toolchain.setup_inputs.extend(strings(&["**/pyproject.toml", "setup.{py,cfg}", ".python-version"]));
    if project.has_native_code() {
        toolchain.setup_inputs.push(EVERY_FILE.to_owned());
    }
    Some(toolchain)
}

/// Returns whether a list or table of dependencies, at any depth, has pytest or one of its plugins.
fn lists_pytest(dependencies: &Value) -> bool {
    dependencies.to_string().contains("\"pytest")
}

/// Picks what tests need from a table of extras or groups. All of them could be huge, or conflict.
fn test_sets(table: &Value) -> Vec<&str> {
    let sets = table.as_object().into_iter().flatten();
    let mut chosen: Vec<_> = sets.clone().filter(|(name, _)| TEST_SETS.contains(&name.as_str())).collect();
    if !chosen.iter().any(|(_, set)| lists_pytest(set)) {
        chosen.extend(sets.filter(|(_, set)| lists_pytest(set)).take(1));
    }
    chosen.into_iter().map(|(name, _)| name.as_str()).collect()
}

/// Formats ` --flag one --flag two`.
fn flags(flag: &str, values: &[impl AsRef<str>]) -> String {
    values.iter().map(|value| format!(" {flag} {}", text::quoted(value.as_ref()))).collect()
}

impl Project<'_> {
    fn backend(&self) -> &str {
        self.pyproject["build-system"]["build-backend"].as_str().unwrap_or_default()
    }

    fn uses(&self, tool: &str, backend: &str) -> bool {
        self.pyproject["tool"][tool].is_object() || self.backend() == backend
    }

    fn extras(&self) -> Vec<&str> {
        test_sets(&self.pyproject["project"]["optional-dependencies"])
    }

    fn groups(&self) -> Vec<&str> {
        test_sets(&self.pyproject["dependency-groups"])
    }

    fn has_native_code(&self) -> bool {
        NATIVE_BACKENDS.contains(&self.backend())
            || self.checkout.text("setup.py").contains("ext_modules")
            || self.checkout.tracks_name(|name| name.ends_with(".pyx"))
    }

    fn version_file(&self) -> Option<String> {
        let path = VERSION_FILES.iter().find_map(|key| self.pyproject.pointer(key)?.as_str())?;
        checkout::is_plain_path(path).then(|| path.to_owned())
    }

    /// Returns the arguments with which Python runs the tests. pytest fails where it finds none.
    fn test_arguments(&self) -> Option<&'static str> {
        let mut manifests = strings(&["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini"]);
        manifests.extend(self.requirements_files());
        let names_pytest = self.checkout.tracks("pytest.ini")
            || manifests.iter().any(|file| self.checkout.text(file).contains("pytest"));
        if self.checkout.tracks("manage.py") && !names_pytest {
            return Some("manage.py test");
        }
        let is_test =
            |name: &str| name.ends_with("_test.py") || name.starts_with("test_") && name.ends_with(".py");
        // Unlike `pytest`, this finds modules at the top, and never runs another environment's pytest.
        (names_pytest || self.checkout.tracks_name(is_test)).then_some("-m pytest")
    }

    fn runs_pytest(&self) -> bool {
        self.test_arguments() == Some("-m pytest")
    }

    /// Returns whether the check needs a pytest that the project does not depend on.
    fn lacks_pytest(&self) -> bool {
        let lists = ["/project", "/dependency-groups", "/tool/uv", "/tool/poetry"];
        self.runs_pytest() && !lists.iter().filter_map(|key| self.pyproject.pointer(key)).any(lists_pytest)
    }

    fn uv(&self) -> Toolchain {
        let settings = &self.pyproject["tool"]["uv"];
        let mut groups = self.groups();
        if settings["default-groups"].is_null() {
            groups.retain(|&group| group != "dev");
        }
        let mut sync = "uv sync".to_owned();
        if self.checkout.tracks("uv.lock") {
            sync += " --locked";
        }
        if settings["workspace"].is_object() {
            sync += " --all-packages";
        }
        if self.has_native_code() {
            sync += " --reinstall";
        }
        let mut setup = vec![sync + &flags("--extra", &self.extras()) + &flags("--group", &groups)];
        if self.lacks_pytest() {
            setup.push("uv pip install --python .venv pytest".to_owned());
        }
        Toolchain { setup, run_prefix: "uv run ", ..Toolchain::default() }
            .with_lock_file(self.checkout, "uv.lock")
    }

    fn poetry(&self) -> Toolchain {
        let settings = &self.pyproject["tool"]["poetry"];
        let mut groups = [test_sets(&settings["group"]), self.groups()].concat();
        groups.retain(|group| settings["group"][group]["optional"] == true);
        let extras = [self.extras(), test_sets(&settings["extras"])].concat();
        let mut setup = strings(&[REMOVE_VENV]);
        if !self.checkout.tracks("poetry.lock") {
            // Poetry refuses a lock file that an earlier setup wrote for other dependencies.
            setup[0] += " poetry.lock";
        }
        setup.push(format!("{POETRY} install{}{}", flags("--extras", &extras), flags("--with", &groups)));
        if self.lacks_pytest() {
            setup.push(".venv/bin/pip install pytest".to_owned());
        }
        Toolchain { setup, run_prefix: ACTIVATE, ..Toolchain::default() }
            .with_lock_file(self.checkout, "poetry.lock")
    }

    fn requirements_files(&self) -> Vec<String> {
        let mut files = strings(&["requirements.txt", "requirements/base.txt"]);
        for name in TEST_SETS {
            files.extend(["-", "_", "/"].map(|between| format!("requirements{between}{name}.txt")));
            files.extend(["-", "_", "/"].map(|between| format!("{name}{between}requirements.txt")));
        }
        files.retain(|file| self.checkout.tracks(file));
        files
    }

    /// Returns the project as pip's `-e` takes it, unless it is an application that cannot be built.
    fn editable(&self) -> Option<String> {
        let is_built = self.checkout.tracks("setup.py") || self.pyproject["build-system"].is_object();
        let has_src_layout = self.checkout.tracked.iter().any(|path| path.starts_with("src/"));
        let needs_install =
            self.pyproject["project"].is_object() && (has_src_layout || self.requirements_files().is_empty());
        if !is_built && !needs_install {
            return None;
        }
        // setup.py is a program, so its extras are guessed. pip only warns of one that does not exist.
        let legacy = (self.checkout.text("setup.py") + &self.checkout.text("setup.cfg")).replace('\'', "\"");
        let is_legacy_extra =
            |name: &&str| legacy.contains(&format!("\"{name}\":")) || legacy.contains(&format!("\n{name} ="));
        let mut extras = self.extras();
        extras.extend(TEST_SETS.into_iter().filter(is_legacy_extra));
        Some(if extras.is_empty() { ".".to_owned() } else { format!(".[{}]", extras.join(",")) })
    }

    fn pip(&self) -> Option<Toolchain> {
        let requirements = flags("-r", &self.requirements_files());
        let groups = self.groups();
        let mut packages = flags("-e", self.editable().as_slice()) + &flags("--group", &groups);
        if requirements.is_empty() && packages.is_empty() {
            return None;
        }
        if self.runs_pytest() {
            packages += " pytest";
        }
        // Older versions of pip have no `--group`.
        let newer_pip = if groups.is_empty() { "" } else { " 'pip>=25.1'" };
        // Requirements with hashes cannot share a command with other packages.
        let installs = [newer_pip, &requirements, &packages].into_iter().filter(|it| !it.is_empty());
        let mut setup = strings(&[REMOVE_VENV, "python3 -m venv .venv"]);
        setup.extend(installs.map(|arguments| format!(".venv/bin/pip install{arguments}")));
        let setup_inputs = strings(&["*{requirements,constraints}*.txt"]);
        Some(Toolchain { setup, run_prefix: ACTIVATE, setup_inputs, ..Toolchain::default() })
    }
}
