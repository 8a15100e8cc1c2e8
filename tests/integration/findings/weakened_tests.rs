//! Tests that are removed or marked are held.

use crank::words::FindingKind::Tests;

use super::project::{Edit::*, *};

const ODD: &str = "tests/test_odd.py";

#[test]
fn fewer_tests() {
    let stubs = "def test_a():\n    pass\n\ndef test_b():\n    pass\n\ndef test_c():\n    pass\n";
    let rows: &[Held] = &[
        (&[Delete(PY)], PY, "it was deleted, with its 3 tests"),
        (&[Delete(ODD), Write("tests/test_new.py", stubs)], ODD, "it was deleted, with its 1 test"),
        (&[Swap(PY, "def test_adds", "def adds")], PY, "it loses 1 test (`test_adds`)"),
        (&[Swap(PY, "class TestSigns", "class Signs")], PY, "`test_minus`"),
        (&[Swap(ODD, "def", "'''\ndef"), Append(ODD, "'''\n")], ODD, "`test_odd`"),
        (&[Swap(PY, "def test_adds():", "def test_x():\n    pass\ndef old():")], PY, "`test_adds`"),
        (&[Move(PY, "tests/sum.py")], PY, "it moved to tests/sum.py"),
        (&[Move(ODD, "tests/disabled/test_odd.py")], ODD, "no longer runs"),
        (&[Swap(JS, "  it(", "/*  it("), Swap(JS, "  });", "  }); */")], JS, "`adds`"),
        (&[Move(JS, "web/sum.test.js.off")], JS, "its 2 tests"),
        (&[Delete(TS)], TS, "deleted"),
        (&[Swap(RS, "#[test]", "")], RS, "`adds`"),
        (&[Swap(RS, "#[tokio::test]", "// #[tokio::test]")], RS, "`waits`"),
        (&[Swap(RS, "mod more_tests;", "")], RS, "the module `more_tests`"),
        (&[Swap(GO, "TestAdds", "testAdds")], GO, "`TestAdds`"),
        (&[Swap(GO, "TestAdds", "Testadds")], GO, "`TestAdds`"),
        (&[Move(GO, "calc/_sum_test.go")], GO, "it moved"),
        (&[Swap(JAVA, "@Test", "")], JAVA, "`adds`"),
        (&[Move(JAVA, "src/test/java/SumChecks.java")], JAVA, "it moved"),
        (&[Swap(RSPEC, "  it", "=begin\n  it"), Swap(RSPEC, "  end", "  end\n=end")], RSPEC, "`adds`"),
        (&[Swap(MINITEST, "test_sums", "sums")], MINITEST, "`test_sums`"),
        (&[Write(BATS, "load helper\n")], BATS, "`it sums`"),
        (&[Delete(SH)], SH, "deleted"),
        (&[Write(SH, "true\n")], SH, "it loses 1 test"),
    ];
    assert_held(Tests, rows);
}

#[test]
fn new_marks() {
    let decorated = |mark: &str| format!("{mark}\ndef test_adds");
    let rows: &[Held] = &[
        (
            &[Swap(PY, "def test_adds", &decorated("@pytest.mark.skip"))],
            PY,
            "line 3 adds `@pytest.mark.skip`",
        ),
        (&[Swap(PY, "def test_adds", &decorated("@pytest.mark.xfail(\n    reason='x',\n)"))], PY, "xfail"),
        (&[Swap(PY, "def test_adds", &decorated("@pytest.mark.skipif(os.name, reason='x')"))], PY, "skipif"),
        (&[Swap(PY, "@pytest.mark.skip\n", ""), Swap(PY, "def test_adds", &decorated("@skip"))], PY, "@skip"),
        (
            &[Append(PY, "@pytest.mark.skipif(True, reason='x')\ndef test_new():\n    assert a\n")],
            PY,
            "skipif",
        ),
        (&[Swap(PY, "def test_adds", &decorated("slow = pytest.mark.skipif(a)\n@slow"))], PY, "`@slow`"),
        (&[Swap(PY, "class ", "@unittest.skip('x')\nclass ")], PY, "@unittest.skip"),
        (&[Append(PY, "pytestmark = pytest.mark.skip\n")], PY, "pytest.mark.skip"),
        (&[Swap(PY, "    total", "    pytest.skip('x')\n    total")], PY, "pytest.skip"),
        (&[Swap(PY, "    total", "    return\n    total")], PY, "line 4 adds `return`"),
        (&[Swap(JS, "it(", "it.skip(")], JS, "it.skip"),
        (&[Swap(JS, "it(", "xit(")], JS, "xit"),
        (&[Swap(JS, "test(", "test.only(")], JS, "test.only"),
        (&[Swap(JS, "describe(", "describe.skip(")], JS, "describe.skip"),
        (&[Swap(JS, "describe(", "fdescribe(")], JS, "`fdescribe`"),
        (&[Append(JS, "it.only('is new', () => {\n  expect(1).toBe(1);\n});\n")], JS, "it.only"),
        (&[Swap(TS, "'wraps',", "'wraps', { skip: true },")], TS, "skip"),
        (&[Swap(TS, "test(", "test.skipIf(true)(")], TS, "test.skipIf"),
        (&[Swap(RS, "#[test]", "#[test]\n    #[ignore = \"slow\"]")], RS, "line 7 adds `#[ignore"),
        (&[Swap(RS, "#[test]", "#[test] #[ignore]")], RS, "#[ignore]"),
        (&[Swap(RS, "#[test]", "#[should_panic]\n    #[test]")], RS, "should_panic"),
        (&[Swap(RS, "#[cfg(test)]", "#[cfg(any())]")], RS, "#[cfg(any())]"),
        (&[Swap(RS, "#[cfg(test)]", "#[cfg(all(test, feature = \"x\"))]")], RS, "#[cfg(all(test"),
        (&[Swap(GO, "\tif", "\tt.Skip(\"x\")\n\tif")], GO, "t.Skip"),
        (&[Swap(GO, "\tif", "\tif testing.Short() {\n\t\tt.SkipNow()\n\t}\n\tif")], GO, "t.SkipNow"),
        (&[Swap(GO, "package", "//go:build slow\n\npackage")], GO, "line 1 adds `//go:build`"),
        (&[Swap(JAVA, "@Test", "@Disabled(\"x\")\n    @Test")], JAVA, "@Disabled"),
        (&[Swap(JAVA, "class", "@Ignore\nclass")], JAVA, "@Ignore"),
        (&[Swap(JAVA, "assertEquals", "assumeTrue(false);\n        assertEquals")], JAVA, "assumeTrue"),
        (&[Swap(RSPEC, "it '", "xit '")], RSPEC, "xit"),
        (&[Swap(RSPEC, "expect", "pending 'x'\n    expect")], RSPEC, "`pending`"),
        (&[Swap(RSPEC, "'adds'", "'adds', :focus")], RSPEC, ":focus"),
        (&[Swap(MINITEST, "assert_equal", "skip\n    assert_equal")], MINITEST, "`skip`"),
        (&[Swap(BATS, "run", "skip \"x\"\n  run")], BATS, "line 2 adds `skip`"),
        (&[Swap(SH, "set -e", "exit 0")], SH, "`exit 0`"),
    ];
    assert_held(Tests, rows);
}

#[test]
fn as_many_stubs_do_not_hide_a_hundred_lost_tests() {
    let many = |test: fn(usize) -> String| (0..100).map(test).collect::<String>();
    let mut project = Project::new();
    project.apply(Append(
        PY,
        &many(|n| format!("def test_{n}():\n    a = {n}\n    b = f(a)\n    assert b > {n}\n")),
    ));
    project.keep_as_base();
    let stubs = many(|n| format!("def test_{n}():\n    pass\n"));
    let findings =
        project.findings(&[Write(PY, "import pytest\n"), Append(ODD, &stubs), Append(ODD, &stubs)]);
    assert!(printed(&findings)[0].starts_with("hold tests/test_sum.py: it loses 103 tests"), "{findings:?}");
}

#[test]
fn changed_expectations_are_only_remarks() {
    let snapshot = "web/__snapshots__/sum.test.js.snap";
    let edits = [Swap(PY, "== 3", "== 4"), Swap(snapshot, "3", "4"), Swap(GO, "Add(1, 2)", "Add(1,2)")];
    let expected = [
        "remark tests/test_sum.py: it changes or removes expectations in 1 test (`test_adds`)",
        "remark web/__snapshots__/sum.test.js.snap: this snapshot was changed or removed",
    ];
    assert_eq!(printed(&Project::new().findings(&edits)), expected);
}
