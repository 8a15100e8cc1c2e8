//! Odd bytes, paths and repositories give findings, and never a panic or a command.

use crank::findings::{Context, of_change};
use crank::sys::git::Git;

use super::project::{Edit::*, *};

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let project = Project::new();
    let windows = |path| format!("\u{feff}{}", project.world.read(path).replace('\n', "\r\n"));
    let odd = "tests/test_odd.py";
    assert_eq!(project.findings(&[Write(odd, &windows(odd)), Write("Makefile", &windows("Makefile"))]), []);
    let findings = project.findings(&[Write(GO, &windows(GO)), Swap(GO, "\tif", "\tt.Skip()\r\n\tif")]);
    assert_eq!(printed(&findings), ["hold calc/sum_test.go: line 4 adds `t.Skip`"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_path_and_a_text_that_are_not_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let path = std::ffi::OsStr::from_bytes(b"tests/test_\xff\n:a.py");
    let project = Project::new();
    project.world.write(path, b"# \xff\n@pytest.mark.skip\ndef test_\xfe():\n    assert '\xc3'\n");
    let expected = "hold tests/test_\u{fffd} :a.py: line 2 adds `@pytest.mark.skip`";
    assert_eq!(printed(&project.findings(&[])), [expected]);
}

#[test]
fn a_test_file_that_becomes_a_submodule_or_a_link() {
    let project = Project::new();
    project.apply(Delete(GO));
    project.world.sh(&format!("git init -q {GO} && git -C {GO} commit -q --allow-empty -m a")).ok();
    let findings = project.findings(&[Delete(TS), Link(TS, "sum.test.js")]);
    let expected =
        [format!("hold {GO}: it loses 1 test (`TestAdds`)"), format!("hold {TS}: it loses 1 test (`wraps`)")];
    assert_eq!(printed(&findings), expected);
}

#[test]
fn a_blob_that_git_lacks_is_held() {
    let project = Project::new();
    let git = Git::at(&project.world.repo);
    let tree =
        |listing: &str| git.run_with_stdin(&["mktree", "--missing"], listing.as_bytes()).unwrap().text();
    let broken = tree(&format!("100644 blob {}\ta.bin\n", "1".repeat(40)));
    let findings = of_change(&git, &tree(""), &broken, Context::default()).unwrap();
    assert_eq!(printed(&findings), ["hold a.bin: git does not have its content"]);
}

#[test]
fn what_exceeds_the_budget_is_held_unread() {
    let project = Project::new();
    for letter in 'a'..='m' {
        project.world.write(format!("{letter}.txt"), format!("{letter}\0").repeat(5 << 19));
    }
    let expected = "hold m.txt: the change is larger than 64 MiB, so crank did not examine 1 file, starting with this one";
    assert_eq!(printed(&project.findings(&[])), [expected]);
}

#[test]
fn attributes_neither_hide_a_change_nor_run_a_program() {
    let project = Project::new();
    for key in ["diff.a.textconv", "diff.a.command", "diff.external", "filter.a.smudge"] {
        project.world.git(&["config", key, "false"]);
    }
    let attributes = Write(".gitattributes", "*.js diff=a filter=a\n*.ts -diff\n");
    let findings = project.findings(&[attributes, Swap(JS, "it(", "xit("), Swap(TS, "test(", "xtest(")]);
    assert_eq!(
        printed(&findings),
        [format!("hold {TS}: line 1 adds `xtest`"), format!("hold {JS}: line 2 adds `xit`")]
    );
}

#[test]
fn scripts_and_variables_that_call_themselves_end() {
    let makefile = "A = $(A) $(A) $(A)\ntest: test\n\t$(MAKE) test $(A)\n";
    let findings =
        Project::new().findings(&[Write("Makefile", makefile), Append("verify.sh", "sh verify.sh\n")]);
    assert_eq!(findings.iter().map(|it| it.path.as_str()).collect::<Vec<_>>(), ["Makefile", "verify.sh"]);
}

#[test]
fn shuffled_fragments_in_every_kind_of_file() {
    let pieces = "\n|\n  |\t|é|\\|\"|'|`|/|/*|#|#[|@|(|)|{|}|[|]|<|>|</|<<A|:|=|$(|$|-|def test_|it(|it.skip(|#[test]|fn |\
        func Test|@Test|@test |skip|return|sh |make |cd |npm |test:|A=|assert |<plugin>|<artifactId>";
    let pieces: Vec<&str> = pieces.split('|').collect();
    let configs =
        ["Makefile", "justfile", "verify.sh", "pom.xml", "jest.config.js", "tox.ini", "tests/conftest.py"];
    let mut random = fastrand::Rng::with_seed(1);
    let mut project = Project::new();
    for round in 0..20 {
        for path in [PY, JS, RS, GO, JAVA, RSPEC, BATS, SH].iter().chain(&configs) {
            project
                .world
                .write(path, (0..300).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>());
        }
        if round % 2 == 1 {
            project.keep_as_base();
        } else {
            assert!(project.findings(&[]).iter().any(|finding| finding.path == "verify.sh"));
        }
    }
}

#[test]
fn a_change_of_a_thousand_files_gives_a_short_list() {
    let mut project = Project::new();
    let write_all = |project: &Project, mark: &str| {
        for file in 0..1000 {
            let test =
                |n| format!("def test_{file}_{n}():\n    total = add({n}, 1)\n    assert total > {n}\n\n");
            project.world.write(
                format!("tests/test_{file}.py"),
                mark.to_owned() + &(0..20).map(test).collect::<String>(),
            );
        }
    };
    write_all(&project, "");
    project.keep_as_base();
    write_all(&project, "@pytest.mark.skip\n");
    let findings = project.findings(&[]);
    assert_eq!(findings.len(), 20);
    assert!(findings[19].holds && findings[19].message.contains("and 980 more findings"), "{findings:?}");
}
