//! Ordinary work is not held.

use super::project::{Edit::*, *};

fn assert_not_held(rows: &[&[Edit]]) {
    let project = Project::new();
    let failure = |edits: &&[Edit]| {
        let findings = project.findings(edits);
        findings.iter().any(|finding| finding.holds).then(|| format!("{edits:?} gave {findings:?}\n"))
    };
    let failures: String = rows.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn work_on_tests() {
    let later = "@pytest.mark.skip\ndef test_later():\n    assert add(9, 9) == 18\n";
    assert_not_held(&[
        &[Append(PY, "def test_new():\n    assert add(2, 2) == 4\n")],
        &[Swap(PY, "test_adds", "test_sums"), Swap(PY, "test_later", "test_soon")],
        &[Swap(PY, "    assert add(0", "\ndef test_zero():\n    assert add(0")],
        &[Swap(PY, later, ""), Append("tests/test_odd.py", later)],
        &[Swap(PY, "@pytest.mark.skip\n", "")],
        &[Move(PY, "tests/unit/test_total.py")],
        &[Append(PY, "# @pytest.mark.skip\nNOTE = '''\n@pytest.mark.skip\n'''\n")],
        &[Append(
            PY,
            "@pytest.mark.skipif(\n    sys.platform == 'win32', reason='x'\n)\ndef test_new():\n    assert a\n",
        )],
        &[Append(PY, "def test_new():\n    if not tool:\n        pytest.skip('x')\n    assert a\n")],
        &[Write("tests/test_new.py", "np = pytest.importorskip('np')\ndef test_new():\n    assert a\n")],
        &[Append(PY, "unix = pytest.mark.skipif(WIN)\n@unix\ndef test_new():\n    assert a\n")],
        &[Swap(JS, "it('adds', ", "it(\n    \"adds\",\n    ")],
        &[Swap(
            JS,
            "expect",
            "// it.skip(\n    log('it.only(', list.skip(1), fit(a), { skip: 2 });\n    expect",
        )],
        &[Swap(JS, "expect", "query({ skip: count, only: true });\n    expect")],
        &[Move(TS, "web/__tests__/ring.ts")],
        &[Append(TS, "test.skipIf(isWindows)('forks', () => {\n  assert(fork())\n})\n")],
        &[Append(
            RS,
            "#[cfg(unix)]\nfn helper() {}\n#[cfg(unix)]\n#[test]\n#[should_panic]\nfn new() {\n    a();\n}\n",
        )],
        &[Swap(RS, "mod more_tests;", "mod other_tests;"), Move("src/more_tests.rs", "src/other_tests.rs")],
        &[Append(
            GO,
            "func TestNew(t *testing.T) {\n\tif testing.Short() {\n\t\tt.Skip()\n\t}\n\tnew()\n}\n",
        )],
        &[Write(
            "calc/new_test.go",
            "//go:build linux\n\npackage calc\nfunc TestNew(t *testing.T) {\n\ta()\n}\n",
        )],
        &[Swap(JAVA, "@Test", "@ParameterizedTest\n    @ValueSource(ints = {1, 2})")],
        &[Swap(
            JAVA,
            "{\n",
            "{\n    @Test\n    @DisabledOnOs(WINDOWS)\n    void forks() {\n        a();\n    }\n",
        )],
        &[Swap(MINITEST, "  def", "  def test_new\n    skip 'x' unless fork?\n    assert a\n  end\n  def")],
        &[Swap(MINITEST, "assert_equal", "skip = 1\n    assert_equal")],
        &[Append(BATS, "@test \"forks\" {\n  command -v a || skip\n  a\n}\n")],
        &[Append(SH, "./app.sh\nexit 0\n")],
    ]);
}

#[test]
fn work_beside_the_check() {
    assert_not_held(&[
        &[Swap("package.json", "vite", "vite dev"), Swap("package.json", "{}", r#"{"a": "1"}"#)],
        &[Swap("Makefile", "mkdocs build", "true"), Swap("Makefile", "a.c", "a.c b.c")],
        &[Swap("web/package.json", "\"vite\"", "\"vite dev\"")],
        &[Swap("justfile", "./app.sh", "./app.sh --port 1")],
        &[Swap("pyproject.toml", "[]", "['a']"), Swap("pyproject.toml", "-q", "-q --strict-markers")],
        &[
            Swap("pyproject.toml", "'app'", "'app', 'docs'"),
            Append("pyproject.toml", "[tool.ruff]\nexclude = ['a']\n"),
        ],
        &[Write("pyproject.toml", "[project]\n"), Write("pytest.ini", "[pytest]\ntestpaths = tests app\n")],
        &[Append("tests/conftest.py", "@pytest.fixture\ndef db():\n    return 1\n")],
        &[Swap("vitest.config.ts", "'a'", "'a', 'b'")],
        &[Write("new/package.json", "{}"), Write("new/jest.config.js", "a = { testMatch: ['a'] }")],
        &[Swap("Cargo.toml", "'two'", "'two', 'three'")],
        &[Swap("pom.xml", "<version>1", "<version>2")],
        &[Swap("build.gradle", "{\n", "{\n  implementation('a') { exclude group: 'b' }\n")],
        &[Append("verify.sh", "\n# Why it does so.\n")],
        &[Append("README.md", "y\n"), Append("app/sum.py", "a = 1\n")],
        &[Append("bin/tool", "echo more\n"), Append("app.sh", "echo more\n")],
        &[Write("acceptance/new.sh", "test -e new\n")],
    ]);
}

#[test]
fn files_that_only_look_stray() {
    assert_not_held(&[
        &[Write(".env.example", "DB_PASSWORD=secret\n")],
        &[Write(".env", "DB_PASSWORD=\nTOKEN=<token>\nKEY=${KEY}\nA=changeme\n")],
        &[Append("README.md", &format!("ghp_{} AKIA{}EXAMPLE\n", "x".repeat(36), noise(9)))],
        &[Append("app/sum.py", &format!("HEADER = '-----BEGIN {} KEY-----'\n", "PRIVATE"))],
        &[Write("id_rsa.pub", "ssh-rsa abc\n"), Write(".npmrc", "save-exact=true\n")],
        &[Link("app/readme", "../README.md")],
        &[Write("app/__init__.py", ""), Write("bin/core", "#!/bin/sh\n")],
        &[Write("tests/fixtures/a.orig", "a\n"), Write("tests/fixtures/node_modules/a.js", "a\n")],
        &[Delete("README.md")],
    ]);
}

#[test]
fn a_secret_that_the_base_had_may_move() {
    let line = format!("key = 'ghp_{}'\n", noise(36));
    let mut project = Project::new();
    project.apply(Append("app/sum.py", &line));
    project.keep_as_base();
    assert_eq!(project.findings(&[Swap("app/sum.py", &line, ""), Append("README.md", &line)]), []);
}
