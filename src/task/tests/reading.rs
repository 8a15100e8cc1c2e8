//! Every ordinary way to write a task reads like the clean file. The rest is refused, with cause and line.

use super::*;

const CLEAN: &str = "---\ntitle: Café menu\npriority: 4\nstatus: needs_human\nsupervision: unsupervised\n\
    created: 2026-12-25\ndepends_on: [a1, 0012]\nlabels: [web]\ntouches: [src/**]\ncheck: make test\n---\nBody\n";

fn with(frontmatter: &str) -> Task {
    meaning(fenced(frontmatter)).unwrap_or_else(|problem| panic!("{frontmatter:?}: {problem}"))
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, line: usize, cause: &str) {
    let result = meaning(&bytes);
    let text = String::from_utf8_lossy(bytes.as_ref());
    let is_right = result.as_ref().is_err_and(|it| it.line == Some(line) && it.cause.contains(cause));
    assert!(is_right, "{text:.200?} should give {line}: {cause}, not {result:?}");
}

#[test]
fn the_clean_file() {
    let expected = Task {
        id: "id".into(),
        title: "Café menu".into(),
        priority: Priority(4),
        status: Status::NeedsHuman,
        supervision: Supervision::Unsupervised,
        created: Time::parse("2026-12-25T00:00:00Z"),
        depends_on: vec!["a1".into(), "0012".into()],
        labels: vec!["web".into()],
        touches: vec!["src/**".into()],
        check: Some("make test".into()),
        ..Task::default()
    };
    assert_eq!(meaning(CLEAN), Ok(expected));
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    for encoding in ENCODINGS {
        for end in ["\n", "\r\n", "\r", "\r\r\n", " \t\n", "\n\n"] {
            for lines_converted in [3, usize::MAX] {
                let bytes = encoding.encode(&CLEAN.replacen('\n', end, lines_converted));
                assert_eq!(meaning(bytes), meaning(CLEAN), "{encoding:?} {end:?}");
            }
        }
    }
}

#[test]
fn ordinary_spellings_change_nothing() {
    let respell = |clean: &str, others: &[&str]| {
        for other in others {
            assert_eq!(meaning(CLEAN.replacen(clean, other, 1)), meaning(CLEAN), "{other:?}");
        }
    };
    respell("---\ntitle", &["\n \n---\ntitle", " ---\ntitle"]);
    respell("title", &["# note\ntitle", " title", "\"Title\""]);
    respell("\n---\nBody\n", &["\n---", "\n...\n"]);
    respell("\n---\nBody\n", &["\n---\nstatus: closed\n---\n", "\nstatus: Needs Human\n---\n"]);

    respell("Café menu", &["\"Café menu\"", "'Café menu' # c", "“Café menu”"]);
    respell("Café menu", &[">-\n  Café\n  menu", "Café\n  menu", "\n  \"Caf\\xe9\n  menu\""]);
    respell("priority: 4", &["Priority:\t4", "priority:4", "priority : '4'", "priority:\u{a0}4 # c"]);
    respell("priority: 4", &["priority: High", "priority: 4.0"]);
    respell("needs_human", &["Needs Human", "needs-human", "NEEDS_HUMAN #12"]);
    respell("needs_human", &["‘needs_human’", "\n  needs_human"]);
    respell("make test", &["make test # c", "“make test”"]);
    respell("make test", &["|\n  make test", "|\n\tmake test", "make\n  test"]);

    let date = "2026-12-25";
    respell(date, &["'2026-12-25'", "2026/12/25", "25.12.2026", "12/25/2026", "20261225"]);
    respell(date, &["25 Dec 2026", "December 25, 2026"]);
    respell(date, &["2026-12-25 0:00", "2026-12-25 12:00 AM"]);
    respell(date, &["2026-12-25 01:00:00 +0100", "2026-12-25 00:00 UTC"]);
    respell(date, &["Fri Dec 25 00:00:00 UTC 2026", "Fri, 25 Dec 2026 01:00:00 +0100"]);

    respell("[src/**]", &["src/**", "\n  - 'src/**'", "\n  - >-\n    src/**"]);
    let list = "depends_on: [a1, 0012]";
    respell(
        list,
        &["Depends On: a1, 0012", "dependsOn: [\"a1\",'0012',]", "depends_on: [\n  a1,\n  0012\n]"],
    );
    respell(list, &["depends-on:\n- a1\n- 0012 # c", "depends_on:\n\t- a1\n\n\t# c\n\t- 0012\n\t- a1"]);
    respell("[a1, 0012]", &["[a1.md, .crank/0012.md]", "[[a1]], [[0012]]", "[\"[[a1]]\", “0012”]"]);
    respell(" [a1, 0012]", &["\n  - {id: a1, type: blocks}\n  - id: 0012\n  - id: z\n    type: related"]);
}

#[test]
fn a_deeper_dash_is_an_item_unless_a_key_has_opened_a_list() {
    for list in [
        "  - {id: a, type: blocks}\n   - b",
        "  - id: a\n    type: blocks\n    - id: b",
        "  - id: a\n    why:\n    - x\n    - y\n  - b",
        "  - id: a\n    why:\n      - text: x\n        type: related\n   - b",
        "  - id: a\n    why: |\n      - x\n  - b",
    ] {
        assert_eq!(with(&format!("depends_on:\n{list}")).depends_on, ["a", "b"], "{list}");
    }
    assert_refused(fenced("depends_on:\n  - id: a\n    type:\n    - b"), 3, "a dependency is an id");
}

#[test]
fn text_stays_as_it_was_typed() {
    assert_eq!(
        with("depends_on: [0012, 4.10, 1e10, 0x1f, no, two words]").depends_on,
        ["0012", "4.10", "1e10", "0x1f", "no", "two words"]
    );
    assert_eq!(with("depends_on:\n- {id: 4.10}\n- id: 1e10").depends_on, ["4.10", "1e10"]);
    assert_eq!(with("touches: src/{a,b}.rs, *.md").touches, ["src/{a,b}.rs", "*.md"]);
    let prose = ["Fix: #12", "[WIP] it's on", "\"A\" or \"B\"", "検索 🚀"];
    let like_yaml = ["4.10", "true", "@x & *y", "&c", "{a}", "- b"];
    for title in prose.into_iter().chain(like_yaml) {
        assert_eq!(with(&format!("title: {title}")).title, title);
    }
    assert_eq!(with(r#"title: "C:\Users""#).title, r"C:\Users");
    for command in ["[ -f a ] && echo 'a #b'", "\"./my tool\" --all", "curl http://x/#a"] {
        assert_eq!(with(&format!("run: {command}")).run.as_deref(), Some(command));
    }
    assert_eq!(with("run: |\n  a\n  # b\n  ---\n  status: x").run.as_deref(), Some("a\n# b\n---\nstatus: x"));
}

#[test]
fn without_a_title_the_first_heading_is_taken_and_then_the_id() {
    for (text, title) in [
        ("Intro\n## Sub\n# Port it to C#\n# Second", "Port it to C#"),
        ("---\ntitle:\n# comment\n---\n #\tClosed ##\n", "Closed"),
        ("````\n```\n# code\n```\n````\n<!--\n# hidden\n-->\n# Real", "Real"),
        (
            "# Prose\n\nCheck: the logs.\nStatus: nobody knows.\n\n---\n\n```yaml\nstatus: closed\n```",
            "Prose",
        ),
        ("#hashtag\n    # code", "id"),
        ("", "id"),
    ] {
        let expected = Task { id: "id".into(), title: title.into(), ..Task::default() };
        assert_eq!(meaning(text), Ok(expected), "{text:?}");
    }
}

#[test]
fn unknown_keys_are_legal() {
    for keys in [
        "assignee: @me\nestimate: 2d\ntags: [a]\nurl: http://x/?a=1&b=2\nnote: *this*, &c.\nmy key: x",
        "state: ready\nprio: urgent",
        "state: Ohio\nmode: dark\nsupervisor: someone\ncreator: me\ntile: 4\nchecked: true\ndraft: false",
        "meta:\n  status: closed\n  run: x\n  notes: |\n    &a [[\n    ---\nsteps:\n  - title: a\n    run: b",
        "notes: |\n  status: closed\nlist: [\n  title: x\n]",
        "deps: []\ndepends:",
        "closed: 2026-12-25T10:00:00.000Z\ncancelled: false",
        "depends_on: []\ndependencies: [serde]",
        "status:\npriority: ~\nsupervision: # later\ndepends_on: null\ncreated: ''",
    ] {
        assert_eq!(Ok(with(keys)), meaning(""), "{keys:?}");
    }
}

#[test]
fn a_doubtful_key_or_value_is_refused() {
    for (keys, line, cause) in [
        ("status: blocked", 2, "allowed: open"),
        ("{title: a,\n status: blocked}", 3, "allowed: open"),
        ("{title: a, depends: b}", 2, "write `depends_on`"),
        ("{title: a", 2, "expected ',' or '}'"),
        ("[title, a]", 2, "expected `key: value`"),
        ("status: [open]", 2, "unknown status"),
        ("priority: 0", 2, "1 to 5"),
        ("priority: P1", 2, "1 to 5"),
        ("priority: #1", 2, "reads as a comment"),
        ("created: 01/02/2026", 2, "the day or the month"),
        ("created: 25/12/26", 2, "not a date"),
        ("created: 2026-02-30", 2, "not a date"),
        ("status: open\nStatus: closed", 3, "twice"),
        ("autopilot: true", 2, "crank migrate"),
        ("depends_on: a b", 2, "one item or several"),
        ("depends_on:\n  a\n  b", 2, "one item or several"),
        ("touches: src/** docs/**", 2, "one item or several"),
        ("touches:\n  - a\n  - 'src/[a'", 4, "glob"),
        ("depends_on: #12", 2, "reads as a comment"),
        ("depends_on:\n  - #12", 3, "reads as a comment"),
        ("depends_on: [a", 2, "must end with `]`"),
        ("depends_on: [[a, b]]", 2, "a dependency is an id"),
        ("depends_on:\n  - {id: a, type: blocked_by}", 3, "would not block"),
        ("depends_on:\n  - task: a", 3, "a dependency is an id"),
        ("run:\n  - a\n  - b", 2, "not a list"),
        ("check:\n  make\n  make test", 2, "joined into one command"),
        ("depends: a", 2, "write `depends_on`"),
        ("blocked_by:\n  - a", 2, "write `depends_on`"),
        ("depends_on: []\ndepend_on: [a]", 3, "write `depends_on`"),
        ("state: done", 2, "write `status`"),
        ("**status**: closed", 2, "write `status`"),
        ("draft: true", 2, "write `status`"),
        ("closed: true", 2, "write `status`"),
        ("cancelled: yes", 2, "write `status`"),
        ("canceled: true", 2, "write `status`"),
        ("priorty: 5", 2, "write `priority`"),
        ("titel: a", 2, "write `title`"),
        ("label: a", 2, "write `labels`"),
        ("title: a\n  depends_on: [b]", 3, "`depends_on` is indented"),
        ("estimate: 2d\n status: closed", 3, "`status` is indented"),
        ("labels:\n  - a\n  status: closed", 4, "`status` is indented"),
        ("labels:\n- a\n  status: closed", 4, "`status` is indented"),
        ("model:\n  status: closed", 3, "`status` is indented"),
        ("notes: |\n    a\n  status: closed", 4, "`status` is indented"),
        ("meta:\n    a: b\n  status: closed", 4, "`status` is indented"),
        ("status = \"closed\"", 2, "expected `key: value`"),
        ("created = 2026-12-25T10:00", 2, "expected `key: value`"),
        ("title: a\n- status: closed", 3, "expected `key: value`"),
        ("title: a\n  ---\nNote: this is the body", 3, "expected `key: value`"),
        ("<<<<<<< HEAD\nstatus: open\n=======\nstatus: closed\n>>>>>>> b", 2, "merge-conflict"),
    ] {
        assert_refused(fenced(keys), line, cause);
    }
}

#[test]
fn a_doubtful_supervision_is_never_unsupervised() {
    for keys in [
        "supervision: unsupervized",
        "supervision: unsupervised?",
        "supervision: not unsupervised",
        "supervision: false",
        "supervision: none",
        "supervision: unsupervised\n  (not yet)",
        "supervision: supervised\nsupervision: unsupervised",
        "supervision: unsupervised\nsupervision:",
        "supervision: unsupervised\nsupervison: supervised",
        "supervision: unsupervised\ntitle: a\n  supervision: supervised",
        "supervision: unsupervised\nautopilot: false",
        "supervison: unsupervised",
        "unsupervised: true",
        "supervision: unsupervised\nsupervised: true",
        "supervision: unsupervised\nunsupervised: no",
        "mode: supervised\nsupervision: unsupervised",
    ] {
        assert!(meaning(fenced(keys)).is_err(), "{keys:?}");
    }
    let agreed = with("supervision: unsupervised\nsupervised: false\nmode: dark");
    assert_eq!(agreed.supervision, Supervision::Unsupervised);
}

#[test]
fn settings_outside_a_frontmatter_are_refused() {
    for (text, line, cause) in [
        ("---\nstatus: closed\n\nBody", 1, "never closed"),
        ("---\n---\nstatus: closed\n---\n", 2, "before its keys"),
        ("+++\nstatus = \"closed\"\n+++\n", 1, "TOML"),
        ("status: closed\n---\nBody", 1, "`status` is outside"),
        ("owner: me\ntitle: A\n\nBody", 2, "`title` is outside"),
        ("# A\n\n---\nrun: make\n---\n", 4, "`run` is outside"),
        ("<!-- c -->\n---\nstatus: closed\n---\n", 3, "`status` is outside"),
        ("—\nstatus: closed\n—\n", 2, "`status` is outside"),
        ("----\ntitle: A\n----\n", 2, "`title` is outside"),
        ("```yaml\nstatus: closed\n```\n", 2, "`status` is outside"),
        ("{\n  \"status\": \"closed\",\n}\n", 2, "`status` is outside"),
        ("# A\n\n- **Status:** Done\n", 3, "`status` is outside"),
        ("# A\n\nDepends on: b2\n", 3, "`depends_on` is outside"),
        ("<<<<<<< HEAD\n---\n", 1, "merge-conflict"),
    ] {
        assert_refused(text, line, cause);
    }
}

#[test]
fn what_is_not_unicode_text_is_refused() {
    assert_refused(b"---\r\ntitle: Caf\xe9\r\n---\r\n", 2, "not UTF-8");
    assert_refused(&Encoding::Utf16Little.encode("---\n---\n")[2..], 1, "NUL");
    assert_refused(b"\xef\xbb\xbf---\rtitle: Caf\xe9\r---\r", 2, "not UTF-8");
    assert_refused(b"\xfe\xff\0a\0\n\0", 2, "broken UTF-16");
    assert_refused(b"\xff\xfea\0\n\0\x00\xd8", 2, "broken UTF-16");
}

#[test]
fn the_limits_hold_exactly() {
    let brackets = |depth| fenced(&format!("x: {}{}", "[".repeat(depth), "]".repeat(depth)));
    let maps = |depth| fenced(&(0..=depth).map(|at| format!("{}x:\n", " ".repeat(at))).collect::<String>());
    let keys = |bytes: usize| fenced(&format!("x: {}", "a".repeat(bytes - 4)));
    for text in [brackets(32), maps(32), keys(64 << 10), "\n".repeat(1 << 20)] {
        assert_eq!(meaning(text), meaning(""));
    }
    assert_refused(brackets(33), 2, "32 levels");
    assert_refused(brackets(30_000), 2, "32 levels");
    assert_refused(maps(33), 35, "32 levels");
    assert_refused(fenced(&format!("x:\n{}a", "- ".repeat(1000))), 3, "32 levels");
    assert_refused(keys((64 << 10) + 1), 1, "64 KiB");
    assert!(meaning("\n".repeat((1 << 20) + 1)).unwrap_err().cause.contains("1 MiB"));
    assert!(meaning(fenced(&format!("status: {}", "é".repeat(9000)))).unwrap_err().cause.len() < 400);
}

/// Found by fuzzing: these swallowed the commas after them, and with those the next dependency.
#[test]
fn an_open_quote_or_bracket_in_a_list_is_refused() {
    for list in ["([a", "[\"a1b,'0012',]", "[\"[[a1]\r], “0012”]", "a'', b", "n[[l"] {
        assert_refused(fenced(&format!("depends_on: {list}")), 2, "never closed");
    }
}

#[test]
fn common_words_are_understood() {
    for (typed, meant) in [
        ("status: done", "status: closed"),
        ("status: Completed", "status: closed"),
        ("status: To Do", "status: open"),
        ("status: WIP", "status: in_progress"),
        ("status: canceled", "status: cancelled"),
        ("status: won't fix", "status: cancelled"),
        ("priority: urgent", "priority: 5"),
        ("priority: lowest", "priority: 1"),
    ] {
        assert_eq!(with(typed), with(meant), "{typed}");
    }
}

#[test]
fn any_style_of_yaml_reads_like_block_style() {
    let block = with("title: 'A: #1'\npriority: 5\ndepends_on: [0012, 4.10, 1e10]\nrun: |\n  a\n  b");
    let (title, run) = ("title: 'A: #1'", r#"run: "a\nb""#);
    for style in [
        format!("{{{title}, priority: 5, depends_on: [0012, 4.10, {{id: 1e10}}], {run}, model: ~}}"),
        format!("# c\n{{\n{title}, # c\npriority: 5,\ndepends_on: [0012, 4.10, 1e10],\n{run}, x: {{}}\n}}"),
        r#"{"title": "A: #1", "priority": 5, "depends_on": ["0012", "4.10", "1e10"], "run": "a\nb"}"#.into(),
        format!("{title}\n? priority\n: 5\ndepends_on: [0012,\n4.10, 1e10]\n{run}"),
        format!("{title}\npriority: !!int 5\ndepends_on: [0012, 4.10, 1e10]\n{run}"),
        format!("{title}\npriority: 5\nids: &ids [0012, 4.10, 1e10]\ndepends_on: *ids\n{run}"),
        format!("x: &x {{priority: 5, title: B}}\n{title}\n<<: *x\ndepends_on: [0012, 4.10, 1e10]\n{run}"),
    ] {
        assert_eq!(with(&style), block, "{style}");
    }
}

#[test]
fn an_empty_file_is_no_task() {
    let (_dir, folder) = empty_folder();
    for (text, is_task) in [("", false), ("\u{feff} \r\n", false), ("---\n---\n", false), ("Do it", true)] {
        fs::write(folder.path("a"), text).unwrap();
        let list = folder.list().unwrap();
        assert_eq!(list.task("a").is_some(), is_task, "{text:?}");
        assert_eq!(list.problem("a").is_some_and(|it| it.cause.contains("empty")), !is_task, "{text:?}");
    }
}

#[test]
fn aliases_cannot_blow_a_file_up() {
    let level = |at: usize| format!("a{at}: &a{at} [*a{0}, *a{0}, *a{0}]\n", at - 1);
    assert_refused(fenced(&format!("a0: &a0 x\n{}", (1..30).map(level).collect::<String>())), 2, "aliases");
    assert_refused(fenced("depends_on: *a"), 2, "a dependency is an id");
    let globs = ["\"a/*a\""; 20].join(", ");
    assert_eq!(with(&format!("{{touches: [{globs}]}}")).touches.len(), 20);
}

#[test]
fn an_anchor_or_a_tag_changes_no_other_line() {
    let lenient = "title: Fix: bug #12\ndepends_on: a, b\ntouches: src/a, src/b";
    for (strict, plain) in [
        ("labels: &l [x]", "labels: [x]"),
        ("model: !!str 4.10", "model: 4.10"),
        ("check: &c make test\naccept: *c", "check: make test\naccept: make test"),
        ("labels: [x,\ny,\nz]", "labels: [x, y, z]"),
    ] {
        assert_eq!(with(&format!("{lenient}\n{strict}")), with(&format!("{plain}\n{lenient}")), "{strict}");
    }
    assert_eq!(with("labels: !!urgent").labels, ["!!urgent"]);
}
