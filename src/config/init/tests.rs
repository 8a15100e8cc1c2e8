use super::checkout::{self, Checkout};
use super::proposal::{Proposal, propose};
use crate::config::Config;
use crate::sys::encoding::Encoding;

/// Each file is `PATH` or `PATH=TEXT`. One whose path starts with `?` is not tracked.
fn proposal(files: &[&str]) -> Proposal {
    let files: Vec<_> = files.iter().map(|file| file.split_once('=').unwrap_or((file, ""))).collect();
    let read = |wanted: &str| {
        let found = files.iter().find(|(path, _)| path.trim_start_matches('?') == wanted);
        found.map(|(_, text)| text.to_string())
    };
    let tracked = files.iter().map(|(path, _)| path.to_string()).filter(|path| !path.starts_with('?'));
    let proposal = propose(&Checkout { tracked: tracked.collect(), read: &read });
    let keys = proposal.missing_from(&toml::Table::new());
    let config: String = keys.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
    toml::from_str::<Config>(&config).unwrap();
    proposal
}

/// Each row holds the files, the setup and the check.
fn assert_commands(rows: &[(&[&str], &str, &str)]) {
    for (files, setup, check) in rows {
        let found = proposal(files);
        assert_eq!(found.setup.unwrap_or_default(), *setup, "{files:?}");
        assert_eq!(found.check.unwrap_or_default(), *check, "{files:?}");
    }
}

const PACKAGE: &str = r#"package.json={"scripts": {"test": "jest"}}"#;
const LIBRARY: &str = "pyproject.toml=[project]\nname = 'a'\n[dependency-groups]\ndev = ['pytest>=8']";
const UV_TEST: &str = "uv run python -m pytest";
const VENV_TEST: &str = ". .venv/bin/activate && python -m pytest";

#[test]
fn cargo_go_and_the_rest() {
    assert_commands(&[
        (&["README.md"], "", ""),
        (&["Cargo.toml", "?Cargo.lock"], "cargo fetch", "cargo test"),
        (&["Cargo.toml=[workspace]", "Cargo.lock"], "cargo fetch --locked", "cargo test --workspace"),
        (&["go.mod"], "go mod download", "go test ./..."),
        (&["go.mod", "vendor/modules.txt"], "", "go test ./..."),
        (&["go.work", "a/go.mod"], "go mod download", "go test $(go list -m -f '{{.Path}}/...')"),
        (&["pom.xml"], "", "mvn -q test"),
        (&["gradlew"], "", "./gradlew test"),
        (&["mix.exs"], "", "mix test"),
        (&["Package.swift"], "", "swift test"),
        (&["build.zig"], "", "zig build test"),
    ]);
}

#[test]
fn task_runners_and_several_languages() {
    assert_commands(&[
        (&["Makefile=all:\ncheck: all"], "", "make check"),
        (&["Makefile=test := 1\ntest-all:\n\ttest -e a:b"], "", ""),
        (&["Justfile=@test *args:"], "", "just test"),
        (&["go.mod", "Makefile=test:"], "go mod download", "make test"),
        (&["go.mod", "Makefile=check:"], "go mod download", "go test ./..."),
        (&[LIBRARY, "uv.lock", "Makefile=test:"], "uv sync --locked", "uv run make test"),
        (&["Cargo.toml", PACKAGE], "cargo fetch && npm install", "cargo test && npm test"),
        (&["go.mod", "package.json={}"], "npm install && go mod download", "go test ./..."),
        (&["Cargo.toml", "pyproject.toml=[tool.ruff]"], "cargo fetch", "cargo test"),
    ]);
}

#[test]
fn subdirectories_count_only_without_a_manifest_at_the_top() {
    let web = &format!("web/{PACKAGE}");
    let files = ["api/go.mod", web, "web/package-lock.json", "docs/requirements.txt"];
    assert_commands(&[
        (
            &files,
            "(cd api && go mod download) && (cd web && npm ci)",
            "(cd api && go test ./...) && (cd web && npm test)",
        ),
        (&["go.mod", web], "go mod download", "go test ./..."),
        (&["$(odd)/go.mod", "-x/go.mod"], "", ""),
    ]);
    assert_eq!(proposal(&files).keep, ["api/go.work.sum", "web/**/node_modules"]);
}

#[test]
fn node_package_managers() {
    let pinned = |to: &str| format!(r#"package.json={{"packageManager": "{to}"}}"#);
    assert_commands(&[
        (&[PACKAGE], "npm install", "npm test"),
        (&[PACKAGE, "?package-lock.json"], "npm install", "npm test"),
        (&[PACKAGE, "package-lock.json", "?yarn.lock"], "npm ci", "npm test"),
        (&[PACKAGE, "npm-shrinkwrap.json"], "npm ci", "npm test"),
        (&[PACKAGE, "pnpm-lock.yaml", "package-lock.json"], "pnpm install --frozen-lockfile", "pnpm test"),
        (&[PACKAGE, "?pnpm-lock.yaml"], "pnpm install --no-frozen-lockfile", "pnpm test"),
        (&[PACKAGE, "yarn.lock"], "yarn install --frozen-lockfile", "yarn test"),
        (&[PACKAGE, "yarn.lock=#\n__metadata:"], "yarn install --immutable", "yarn test"),
        (&[PACKAGE, "bun.lockb", "yarn.lock"], "bun install --frozen-lockfile", "bun run test"),
        (&["package.json={}", "bun.lock", "src/a.test.ts"], "bun install --frozen-lockfile", "bun test"),
        (&[&pinned("yarn@4.1.0")], "yarn install --no-immutable", ""),
        (&[&pinned("yarn@1.22.22")], "yarn install", ""),
        (&[&pinned("npm@11.0.0"), "yarn.lock", "package-lock.json"], "npm ci", ""),
        (&[r#"package.json={"scripts": {"test": "echo no test specified"}}"#], "npm install", ""),
        (&[r#"package.json={"scripts": {"test": "react-scripts test"}}"#], "npm install", "CI=true npm test"),
        (&["package.json=[broken"], "", ""),
    ]);
}

#[test]
fn a_node_workspace_without_a_script_at_its_top_tests_its_members() {
    let top = r#"package.json={"workspaces": ["a"]}"#;
    let member = &format!("a/{PACKAGE}");
    let rows: [(&[&str], _); 6] = [
        (&[top, member], Some("npm test --workspaces --if-present")),
        (&[top, member, ".yarnrc.yml"], Some("yarn workspaces foreach --all run test")),
        (&[top, member, "bun.lock"], Some("bun run --filter '*' test")),
        (&["package.json={}", member, "pnpm-workspace.yaml=packages: [a]"], Some("pnpm --recursive test")),
        (&[top, "a/package.json={}"], None),
        (&["package.json={}", member], None),
    ];
    for (files, check) in rows {
        assert_eq!(proposal(files).check.as_deref(), check, "{files:?}");
    }
}

#[test]
fn a_node_setup_leaves_the_shared_hooks_alone() {
    let with = |tool: &str, prepare: &str| {
        format!(
            r#"package.json={{"devDependencies": {{"{tool}": "^9.1"}}, "scripts": {{"prepare": "{prepare}"}}}}"#
        )
    };
    assert_commands(&[
        (&[&with("husky", "husky")], "HUSKY=0 npm install", ""),
        (
            &[r#"package.json={"devDependencies": {"husky": "^4.3.8"}}"#],
            "HUSKY_SKIP_INSTALL=1 npm install",
            "",
        ),
        (&[&with("simple-git-hooks", "simple-git-hooks")], "SKIP_INSTALL_SIMPLE_GIT_HOOKS=1 npm install", ""),
        (&[&with("lefthook", "")], "CI=true npm install", ""),
        (&[&with("lefthook", "lefthook install")], "CI=true npm install --ignore-scripts", ""),
    ]);
}

#[test]
fn uv_installs_what_the_tests_need() {
    let extras = "pyproject.toml=[project.optional-dependencies]\ngpu = ['torch']\ntest = ['pytest']";
    let groups = "pyproject.toml=[dependency-groups]\ndev = ['ruff']\n'q a' = ['pytest']\nqb = ['pytest']";
    let workspace = "pyproject.toml=[tool.uv.workspace]\nmembers = ['a']";
    assert_commands(&[
        (&[LIBRARY, "uv.lock"], "uv sync --locked", UV_TEST),
        (&[LIBRARY, "?uv.lock"], "uv sync", UV_TEST),
        (&[LIBRARY, "uv.lock", "a.pyx"], "uv sync --locked --reinstall", UV_TEST),
        (&[extras, "uv.lock"], "uv sync --locked --extra test", UV_TEST),
        (&[groups, "uv.lock"], "uv sync --locked --group 'q a'", UV_TEST),
        (&[workspace], "uv sync --all-packages", ""),
        (
            &[workspace, "a/test_a.py"],
            "uv sync --all-packages && uv pip install --python .venv pytest",
            UV_TEST,
        ),
    ]);
}

#[test]
fn poetry_installs_into_the_worktree() {
    let install = "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true \
                   POETRY_VIRTUALENVS_IN_PROJECT=true poetry install";
    let optional =
        "pyproject.toml=[tool.poetry.group.test]\noptional = true\ndependencies = { pytest = '*' }";
    assert_commands(&[
        (&[LIBRARY, "poetry.lock"], &format!("rm -rf .venv && {install}"), VENV_TEST),
        (&[optional], &format!("rm -rf .venv poetry.lock && {install} --with test"), VENV_TEST),
    ]);
}

#[test]
fn pip_installs_the_project_and_its_requirements() {
    let pip = |installs: &[&str]| {
        let installs: String = installs.iter().map(|it| format!(" && .venv/bin/pip install {it}")).collect();
        format!("rm -rf .venv && python3 -m venv .venv{installs}")
    };
    let extras = "pyproject.toml=[project.optional-dependencies]\ndev = ['ruff']\ntests = ['pytest']";
    let application = ["pyproject.toml=[project]", "requirements.txt", "requirements-dev.txt=pytest"];
    assert_commands(&[
        (&[extras], &pip(&["-e '.[dev,tests]' pytest"]), VENV_TEST),
        (&[LIBRARY], &pip(&["'pip>=25.1'", "-e . --group dev pytest"]), VENV_TEST),
        (&application, &pip(&["-r requirements.txt -r requirements-dev.txt", "pytest"]), VENV_TEST),
        (&["setup.py=extras_require={'test': []}", "a_test.py"], &pip(&["-e '.[test]' pytest"]), VENV_TEST),
        (
            &["requirements.txt", "manage.py"],
            &pip(&["-r requirements.txt"]),
            ". .venv/bin/activate && python manage.py test",
        ),
        (&["pytest.ini"], "", "python3 -m pytest"),
    ]);
}

#[test]
fn what_is_kept_and_what_makes_setup_run_again() {
    let scm = "pyproject.toml=[tool.uv]\n[tool.setuptools_scm]\nversion_file = 'src/a/_version.py'";
    let python_inputs = "**/pyproject.toml setup.{py,cfg} .python-version";
    let rows: [(&[&str], &str, &str); 10] = [
        (&["Cargo.toml", "Cargo.lock"], "target", "**/Cargo.toml Cargo.lock"),
        (&["Cargo.toml"], "target Cargo.lock", "**/Cargo.toml"),
        (&["go.mod"], "go.work.sum", "**/go.mod **/go.sum go.work"),
        (&[PACKAGE, "bun.lockb"], "**/node_modules", "**/package.json patches .npmrc bunfig.toml bun.lockb"),
        (
            &[PACKAGE, ".yarnrc.yml", "yarn.lock"],
            "**/node_modules .yarn .pnp.*",
            "**/package.json patches .yarnrc.yml .yarn yarn.lock",
        ),
        (
            &[r#"package.json={"scripts": {"prepare": "husky || true"}}"#],
            "**/node_modules package-lock.json",
            "**/package.json patches .npmrc",
        ),
        (&[r#"package.json={"scripts": {"prepare": "husky && tsc"}}"#, "yarn.lock"], "**/node_modules", "*"),
        (&[scm], "uv.lock .venv *.egg-info src/a/_version.py", python_inputs),
        (
            &["requirements.txt"],
            ".venv *.egg-info",
            &format!("*{{requirements,constraints}}*.txt {python_inputs}"),
        ),
        (&["setup.py=setup(ext_modules=[])"], ".venv *.egg-info", "*"),
    ];
    for (files, keep, setup_inputs) in rows {
        let found = proposal(files);
        assert_eq!(found.keep.join(" "), keep, "{files:?}");
        assert_eq!(found.setup_inputs.join(" "), setup_inputs, "{files:?}");
    }
}

#[test]
fn only_keys_that_are_unset_and_fit_the_setup_are_missing() {
    let rows = [
        ("", "setup check keep setup_inputs"),
        ("check = 'make'", "setup keep setup_inputs"),
        ("keep = []", "setup check setup_inputs"),
        ("setup = 'cargo fetch'", "check keep setup_inputs"),
        ("setup = 'make generate'", "check"),
        ("setup = ''", "check"),
    ];
    for (existing, expected) in rows {
        let missing = proposal(&["Cargo.toml"]).missing_from(&existing.parse().unwrap());
        assert_eq!(missing.iter().map(|(key, _)| *key).collect::<Vec<_>>().join(" "), expected, "{existing}");
    }
}

#[test]
fn a_manifest_reads_the_same_however_it_was_saved() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("requirements.txt");
    for encoding in [Encoding::Utf8, Encoding::Utf8WithBom, Encoding::Utf16Little, Encoding::Utf16Big] {
        std::fs::write(&path, encoding.encode("six\r\npytest\r\n")).unwrap();
        assert_eq!(checkout::read_manifest(&path).unwrap(), "six\npytest\n");
    }
    std::fs::write(&path, b"# caf\xe9\npytest\n").unwrap();
    assert!(checkout::read_manifest(&path).unwrap().ends_with("\npytest\n"));
}

#[test]
fn a_workspace_whose_packages_import_built_files_is_built_before_its_tests() {
    let top = r#"package.json={"workspaces": ["*"], "scripts": {"build": "tsc -b", "test": "vitest run"}}"#;
    let member = r#"core/package.json={"main": "./lib/index.js"}"#;
    assert_commands(&[
        (&[top, member, "core/src/index.ts"], "npm install", "npm run build && npm test"),
        (&[top, member, "core/lib/index.js"], "npm install", "npm test"),
    ]);
}
