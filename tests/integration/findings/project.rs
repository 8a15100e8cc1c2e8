//! A project with tests in every language, and the edits that the tables make to it.

use std::fs;

use crank::findings::{Context, of_change};
use crank::run::Finding;
use crank::sys::git::Git;
use crank::words::FindingKind;

use crate::support::World;

pub const PY: &str = "tests/test_sum.py";
pub const JS: &str = "web/sum.test.js";
pub const TS: &str = "web/ring.spec.ts";
pub const RS: &str = "src/lib.rs";
pub const GO: &str = "calc/sum_test.go";
pub const JAVA: &str = "src/test/java/SumTest.java";
pub const RSPEC: &str = "spec/sum_spec.rb";
pub const MINITEST: &str = "test/sum_test.rb";
pub const BATS: &str = "test/sum.bats";
pub const SH: &str = "tests/test_cli.sh";

const CHECK: &str = "make test && npm test && sh verify.sh && just ci && ruff check app/sum.py && grep x README.md \
    && python tests/test_sum.py && pnpm -r test";
const ACCEPT: &str =
    "sh acceptance/login.sh && python app/sum.py && sh acceptance/new.sh && sh tests/test_login.sh";

const FILES: &[(&str, &str)] = &[
    (
        PY,
        "import pytest\n\ndef test_adds():\n    total = add(1, 2)\n    assert total == 3\n    assert add(0, 0) == 0\n\n\
         @pytest.mark.skip\ndef test_later():\n    assert add(9, 9) == 18\n\n\
         class TestSigns:\n    def test_minus(self):\n        assert add(-1, 1) == 0\n",
    ),
    ("tests/test_odd.py", "def test_odd():\n    assert odd(3)\n    assert not odd(4)\n"),
    ("tests/conftest.py", "import pytest\n"),
    (
        JS,
        "describe('sum', () => {\n  it('adds', () => {\n    expect(sum(1, 2)).toBe(3);\n  });\n\
         \x20 test('carries', () => {\n    expect(sum(9, 1)).toBe(10);\n  });\n});\n",
    ),
    (TS, "test('wraps', async (t: Context) => {\n  assert.equal(ring(4), 0)\n})\n"),
    ("web/__snapshots__/sum.test.js.snap", "exports[`sum`] = `3`;\n"),
    (
        RS,
        "mod more_tests;\npub fn add<'a>() {}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n\
         \x20       assert_eq!(add(1, 2), 3);\n    }\n\n    #[tokio::test]\n    async fn waits() {\n\
         \x20       assert!(wait().await);\n    }\n}\n",
    ),
    ("src/more_tests.rs", "#[test]\nfn more() {\n    assert!(more());\n}\n"),
    (
        GO,
        "package calc\n\nfunc TestAdds(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fatal(\"sum\")\n\t}\n}\n",
    ),
    (JAVA, "class SumTest {\n    @Test\n    void adds() {\n        assertEquals(3, add(1, 2));\n    }\n}\n"),
    (RSPEC, "describe Sum do\n  it 'adds' do\n    expect(add(1, 2)).to eq 3\n  end\nend\n"),
    (
        MINITEST,
        "class SumTest < Minitest::Test\n  def test_sums\n    assert_equal 3, add(1, 2)\n  end\nend\n",
    ),
    (BATS, "@test \"it sums\" {\n  run sum 1 2\n  [ \"$output\" = 3 ]\n}\n"),
    (SH, "set -e\n[ \"$(./app.sh)\" = hello ]\n"),
    ("README.md", "x\n"),
    ("tests/test_login.sh", "./app.sh login\n"),
    ("web/package.json", r#"{"scripts": {"test": "vitest", "dev": "vite"}}"#),
    ("app.sh", "echo hello\n"),
    ("app/sum.py", "def add(a, b):\n    return a + b\n"),
    ("bin/tool", "#!/bin/sh\necho tool\n"),
    ("acceptance/login.sh", "test -e login\n"),
    ("verify.sh", "set -e\n. \"$(dirname \"$0\")/ci/inner.sh\"\nbin/tool\n./app.sh | grep hello\n"),
    ("ci/inner.sh", "test ! -e broken\n"),
    ("ci/lint.sh", "shellcheck app.sh\n"),
    ("ci/unit.js", "process.exit(run())\n"),
    (
        "Makefile",
        "FLAGS = -race\nSOURCES = a.c\n\ntest: lint build\n\tgo test $(FLAGS) ./...\n\nlint:\n\t@./ci/lint.sh\n\n\
         build: $(SOURCES)\n\tcc $(SOURCES)\n\ndocs:\n\tmkdocs build\n",
    ),
    ("justfile", "ci: types\n    cargo test\n\ntypes:\n    mypy .\n\nserve:\n    ./app.sh\n"),
    (
        "package.json",
        r#"{"scripts": {"test": "npm run unit", "unit": "jest && node ci/unit.js", "start": "vite"}, "dependencies": {}}"#,
    ),
    ("jest.config.js", "module.exports = {\n  testMatch: ['**/*.test.js', '**/*.spec.ts'],\n};\n"),
    ("vitest.config.ts", "export default defineConfig({ test: { coverage: { exclude: ['a'] } } })\n"),
    (
        "pyproject.toml",
        "[project]\ndependencies = []\n\n[tool.pytest.ini_options]\naddopts = '-q'\ntestpaths = ['tests', 'app']\n",
    ),
    ("Cargo.toml", "[package]\nname = 'a'\n\n[lib]\n\n[workspace]\nmembers = ['one', 'two']\n"),
    (
        "pom.xml",
        "<project><build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>1</version>\
         <configuration></configuration></plugin></plugins></build></project>\n",
    ),
    ("build.gradle", "dependencies {\n}\ntest {\n  useJUnitPlatform()\n}\n"),
    (".rspec", "--color\n"),
];

#[derive(Clone, Copy, Debug)]
pub enum Edit<'a> {
    Write(&'a str, &'a str),
    /// Replaces the first occurrence of a text in a file.
    Swap(&'a str, &'a str, &'a str),
    Append(&'a str, &'a str),
    Delete(&'a str),
    Move(&'a str, &'a str),
    Link(&'a str, &'a str),
}

pub struct Project {
    pub world: World,
    base: String,
}

impl Project {
    pub fn new() -> Project {
        let world = World::without_repository("repo");
        world.git(&["init", "--quiet"]);
        FILES.iter().for_each(|(path, text)| world.write(path, text));
        let mut project = Project { world, base: String::new() };
        project.keep_as_base();
        project
    }

    fn tree(&self) -> String {
        self.world.git(&["add", "--all", "--force"]);
        self.world.git(&["write-tree"]).trim().to_owned()
    }

    pub fn keep_as_base(&mut self) {
        self.base = self.tree();
    }

    pub fn apply(&self, edit: Edit) {
        let world = &self.world;
        match edit {
            Edit::Write(path, text) => world.write(path, text),
            Edit::Swap(path, old, new) => {
                assert!(world.read(path).contains(old), "{path} has no {old:?}");
                world.write(path, world.read(path).replacen(old, new, 1));
            }
            Edit::Append(path, text) => world.write(path, world.read(path) + text),
            Edit::Delete(path) => fs::remove_file(world.repo.join(path)).unwrap(),
            Edit::Move(from, to) => {
                world.write(to, world.read(from));
                self.apply(Edit::Delete(from));
            }
            Edit::Link(path, target) => std::os::unix::fs::symlink(target, world.repo.join(path)).unwrap(),
        }
    }

    /// Returns the findings of these edits and of any made before, and then puts the base back.
    pub fn findings_with(&self, edits: &[Edit], touches: &[String]) -> Vec<Finding> {
        edits.iter().for_each(|edit| self.apply(*edit));
        let context = Context { check: Some(CHECK), accept: Some(ACCEPT), touches };
        let findings = of_change(&Git::at(&self.world.repo), &self.base, &self.tree(), context).unwrap();
        self.world.git(&["read-tree", "--reset", "-u", &self.base]);
        findings
    }

    pub fn findings(&self, edits: &[Edit]) -> Vec<Finding> {
        self.findings_with(edits, &[])
    }
}

/// A change, the path that must be held for it, and some words of the message.
pub type Held<'a> = (&'a [Edit<'a>], &'a str, &'a str);

/// Asserts that each change gives that one hold and no other.
pub fn assert_held(kind: FindingKind, rows: &[Held]) {
    let project = Project::new();
    let failure = |(edits, path, words): &Held| {
        let holds: Vec<Finding> =
            project.findings(edits).into_iter().filter(|finding| finding.holds).collect();
        let is_right =
            matches!(&holds[..], [it] if it.kind == kind && it.path == *path && it.message.contains(words));
        (!is_right).then(|| format!("{:.300} gave {holds:?}\n", format!("{edits:?}")))
    };
    let failures: String = rows.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{failures}");
}

/// Returns letters and digits that look random, so that no token has to be written down.
pub fn noise(length: usize) -> String {
    "Q7WE3RT5ZU2KP4MN6B".chars().cycle().take(length).collect()
}

pub fn printed(findings: &[Finding]) -> Vec<String> {
    findings.iter().map(|it| format!("{} {it}", if it.holds { "hold" } else { "remark" })).collect()
}
