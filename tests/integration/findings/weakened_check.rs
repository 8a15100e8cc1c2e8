//! Changes to what the check runs are held.

use crank::words::FindingKind::Tests;

use super::project::{Edit::*, *};

const PACKAGE: &str = "package.json";
const PYPROJECT: &str = "pyproject.toml";
const CONFTEST: &str = "tests/conftest.py";

#[test]
fn its_scripts_and_targets() {
    let rows: &[Held] = &[
        (&[Write("verify.sh", "true\n")], "verify.sh", "this script, which the check runs, has changed"),
        (&[Delete("ci/lint.sh")], "ci/lint.sh", "was deleted"),
        (&[Write("ci/inner.sh", "true\n")], "ci/inner.sh", "has changed"),
        (&[Write("ci/lint.sh", "true\n")], "ci/lint.sh", "has changed"),
        (&[Write("ci/unit.js", "process.exit(0)\n")], "ci/unit.js", "has changed"),
        (&[Swap(PACKAGE, "npm run unit", "true")], PACKAGE, "its script `test`"),
        (&[Swap(PACKAGE, "jest &&", "jest;")], PACKAGE, "its script `unit`"),
        (&[Swap(PACKAGE, "\"start\"", "\"pretest\"")], PACKAGE, "`pretest`, which the check runs, is new"),
        (&[Swap("Makefile", "\tgo test", "\t-go test")], "Makefile", "its target `test`"),
        (&[Swap("Makefile", "test: lint", "test:")], "Makefile", "its target `test`"),
        (&[Swap("Makefile", "-race", "-run None")], "Makefile", "its target `test`"),
        (&[Swap("Makefile", "lint.sh", "lint.sh || true")], "Makefile", "its target `lint`"),
        (&[Swap("web/package.json", "vitest", "true")], "web/package.json", "its script `test`"),
        (&[Swap("tests/test_login.sh", "login", "")], "tests/test_login.sh", "which `accept` runs"),
        (&[Swap("justfile", "mypy .", "true")], "justfile", "its target `types`"),
        (&[Write("acceptance/login.sh", "true\n")], "acceptance/login.sh", "which `accept` runs"),
    ];
    assert_held(Tests, rows);
}

#[test]
fn the_runners_selection() {
    let hook = "def pytest_collection_modifyitems(items):\n    items.clear()\n";
    let excludes = "<configuration><excludes><exclude>**/Sum*</exclude></excludes>";
    let rows: &[Held] = &[
        (&[Swap(PYPROJECT, "-q", "-q --deselect tests/test_odd.py")], PYPROJECT, "it adds to `addopts`"),
        (&[Swap(PYPROJECT, "'tests', ", "")], PYPROJECT, "it removes from `testpaths`"),
        (&[Write("pytest.ini", "[pytest]\naddopts =\n  -k 'not odd'\n")], "pytest.ini", "addopts"),
        (&[Write("setup.cfg", "[tool:pytest]\npython_files = none.py\n")], "setup.cfg", "python_files"),
        (&[Append(CONFTEST, "collect_ignore = ['test_odd.py']\n")], CONFTEST, "collect_ignore"),
        (&[Append(CONFTEST, hook)], CONFTEST, "pytest_collection_modifyitems"),
        (&[Swap("jest.config.js", ", '**/*.spec.ts'", "")], "jest.config.js", "testMatch"),
        (
            &[Swap(PACKAGE, "{", r#"{"jest": {"testPathIgnorePatterns": ["sum"]}, "#)],
            PACKAGE,
            "testPathIgnore",
        ),
        (
            &[Swap("vitest.config.ts", "coverage", "exclude: ['web'], coverage")],
            "vitest.config.ts",
            "test.exclude",
        ),
        (&[Write(".mocharc.yml", "ignore:\n  - web/sum.test.js\n")], ".mocharc.yml", "ignore"),
        (&[Swap("Cargo.toml", "[lib]", "[lib]\ntest = false")], "Cargo.toml", "lib.test"),
        (&[Swap("Cargo.toml", "name", "autotests = false\nname")], "Cargo.toml", "autotests"),
        (&[Swap("Cargo.toml", ", 'two'", "")], "Cargo.toml", "workspace.members"),
        (&[Swap("pom.xml", "<configuration>", excludes)], "pom.xml", "exclude"),
        (
            &[Swap("pom.xml", "<build>", "<properties><skipTests>true</skipTests></properties><build>")],
            "pom.xml",
            "skipTests",
        ),
        (&[Swap("build.gradle", "  use", "  exclude '**/Sum*'\n  use")], "build.gradle", "exclude"),
        (&[Append(".rspec", "--tag ~slow\n")], ".rspec", "--tag"),
    ];
    assert_held(Tests, rows);
}
