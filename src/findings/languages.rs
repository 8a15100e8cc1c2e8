//! All that is known of each language and its test runners, as one table.
//!
//! The patterns for code see one line, without its indentation, its comments and the insides of its strings.

use super::mask::{Span, Syntax, long, one_line, raw};
use super::paths;
use crate::sys::pattern::{Pattern, pattern};

pub struct Language {
    pub extensions: &'static str,
    pub syntax: Syntax,
    /// The paths from which a runner collects tests.
    pub files: Pattern,
    /// Whether tests beside the source are collected as well as those in a directory of tests.
    pub tests_beside_source: bool,
    /// A line that declares a test, or an attribute that makes the next declaration one.
    pub test: Pattern,
    /// Finds the test's name in its declaration.
    pub name: Pattern,
    /// The only blocks whose tests are collected.
    pub collected_in: Option<Pattern>,
    /// A line without which the tests of the named file are not built.
    pub include: Option<Pattern>,
    /// A mark, in a group that is named for its effect: `skip`, `skip_if` or `focus`.
    pub mark: Pattern,
    /// Every mark has one of these. They spare most lines the pattern, which is slow.
    pub mark_hints: &'static str,
    /// Every expectation has one of these.
    pub expectation_hints: &'static str,
}

pub fn of(path: &str) -> Option<&'static Language> {
    LANGUAGES.iter().find(|language| paths::is_among(paths::extension(path), language.extensions))
}

const QUOTES: &[Span] = &[one_line("\""), one_line("'")];
const HASHES: Syntax = Syntax {
    line_comment: "#",
    directive: None,
    block_comment: None,
    strings: QUOTES,
    has_regex_literals: false,
    has_heredocs: false,
};
pub const SLASHES: Syntax = Syntax { line_comment: "//", block_comment: Some(raw("/*", "*/")), ..HASHES };

pub static LANGUAGES: [Language; 7] = [
    Language {
        extensions: "py",
        syntax: Syntax { strings: &[long("\"\"\""), long("'''"), one_line("\""), one_line("'")], ..HASHES },
        files: pattern(r"(^|/)(test[^/]*|[^/]*_test)\.py$"),
        tests_beside_source: false,
        test: pattern(r"^(async )?def test"),
        name: pattern(r"def (\w+)"),
        collected_in: Some(pattern(r"^(class (Test|\w*(Mixin|Base)|\w+\(($|[^)]))|if |else|try|with )")),
        include: None,
        mark: pattern(
            r"(?x) (?<skip_if> @?[\w.]*\b(skipif|skipIf\w*|skipUnless\w*|importorskip)\b
                | @?[\w.]*\bmark\.xfail\(\s*(not\b|condition|\w+(\.|\s*[,=!<>][^\w'\x22])) )
            | (?<skip> @?[\w.]*\bmark\.(skip|xfail)\b | ^@(unittest\.)?(skip|xfail|expectedFailure)\b
                | \b(pytest\.(skip|xfail)|self\.skipTest)\b | \braise\ [\w.]*SkipTest
                | \b__test__\ *=\ *False )",
        ),
        mark_hints: "skip Skip xfail expectedFailure __test__",
        expectation_hints: "assert raises",
    },
    Language {
        extensions: "js jsx mjs cjs ts tsx mts cts",
        syntax: Syntax {
            strings: &[one_line("\""), one_line("'"), long("`")],
            has_regex_literals: true,
            ..SLASHES
        },
        files: pattern(r"(^|/)(tests?|specs?|__tests__)/|(^|[/._-])(test|spec|cy)\.\w+$|(^|/)test-[^/]*$"),
        tests_beside_source: true,
        test: pattern(
            r"(?x) ^(await\ )?((t|Deno)\.)?([xf]?it|x?test|specify)
            (\.(skip|only|todo|each|for|concurrent|sequential|serial|fails|failing|fixme|skipIf|runIf))*\s*[(`]
            (\s*$|\s*[^)\s])",
        ),
        name: pattern(r#"['"`]([^'"`]*)['"`]"#),
        collected_in: None,
        include: None,
        mark: pattern(
            r"(?x) (?<skip_if> \b(it|test|describe|suite)\.(skipIf|runIf)\b
                | ^(await\ )?(t\.)?(it|test|describe)\(.*\{\s*skip:\s*[!\w(][\w.]* )
            | (?<skip> \b(it|test|describe|suite|context|specify)(\.\w+)?\.(skip|todo|fails|failing|fixme)\b
                | ^x(it|test|describe|context|specify)\b | \b(this|t|ctx)\.(skip|todo)\( | ^pending\(
                | ^(await\ )?(t\.)?(it|test|describe)\(.*\b(skip:\s*['\x22]|todo:) )
            | (?<focus> \b(it|test|describe|suite|context|specify)(\.\w+)?\.only\b
                | ^f(it|describe)[(.]\s*['\x22`e]
                | ^(await\ )?(t\.)?(it|test|describe)\(.*\bonly:\s*true )",
        ),
        mark_hints: "skip only todo fail fixme runIf pending xit xtest xdescribe xcontext xspecify fit fdescribe",
        expectation_hints: "expect assert should t.is t.equal t.same t.ok t.true t.deepEqual t.throws",
    },
    Language {
        extensions: "rs",
        syntax: Syntax {
            // A lone `'` may start a lifetime, so only the characters that could mislead are listed.
            strings: &[
                raw("r##\"", "\"##"),
                raw("r#\"", "\"#"),
                raw("r\"", "\""),
                raw("'\"", "'"),
                long("\""),
            ],
            ..SLASHES
        },
        files: pattern(r"\.rs$"),
        tests_beside_source: true,
        test: pattern(
            r"(?x) ^( \#\[(\w+::)*(test|rstest|test_case|quickcheck|wasm_bindgen_test)\b
                | \w*test!\s*[({]\s*(\w+,|$) )",
        ),
        name: pattern(r"(?:\bfn |test!\s*[({]\s*)(\w+)"),
        collected_in: None,
        include: Some(pattern(r"^(?:#\[.*\] *)?(?:pub\S* )?mod (\w+);")),
        mark: pattern(
            r"(?x) (?<skip> \#\[ignore\b[^\]]*\]? | \#!?\[cfg\((any\(\)|false|FALSE|not\((test|all\(\))\))\)\] )
            | (?<skip_if> \#\[cfg_attr\(.*\bignore\b | \#\[should_panic\]?
                | \#!?\[cfg\(([^t]|t[^e])[^\]]*\]? )",
        ),
        mark_hints: "#[ignore [cfg #[should_panic",
        expectation_hints: "assert eqnice",
    },
    Language {
        extensions: "go",
        syntax: Syntax {
            directive: Some("//go:build"),
            strings: &[one_line("\""), one_line("'"), raw("`", "`")],
            ..SLASHES
        },
        files: pattern(r"(^|/)[^/_.][^/]*_test\.go$"),
        tests_beside_source: true,
        test: pattern(r#"^(func (\([^)]*\) )?(Test|Fuzz|Example)([^a-z]\w*)?\(|[FPX]?It\(")"#),
        name: pattern(r#"(?:^func (?:\([^)]*\) )?|")(\w+| +)"#),
        collected_in: None,
        include: None,
        mark: pattern(
            r"(?x) (?<skip> \b(t|tb|f|tt|T\(\))\.Skip(f|Now)?\b | ^[PX](It|Describe|Context)\b
                | ^//go:build\ (ignore|never|skip|disabled)\b )
            | (?<skip_if> ^//go:build\b ) | (?<focus> ^F(It|Describe|Context)\b )",
        ),
        mark_hints: ".Skip //go:build It( Describe( Context(\"",
        expectation_hints: "assert require. want expect Expect != t.Error t.Fatal",
    },
    Language {
        extensions: "java",
        syntax: Syntax { strings: &[long("\"\"\""), one_line("\""), one_line("'")], ..SLASHES },
        files: pattern(r"(^|/)(Test[^/]*|[^/]*(Tests?|TestCase|IT|Spec))\.java$"),
        tests_beside_source: false,
        test: pattern(
            r"(?x) ^( (@\w+\ )*@([\w.]+\.)?(Test|ParameterizedTest|RepeatedTest|TestFactory)\b
                | public\ void\ test\w*\( )",
        ),
        name: pattern(r"(?:^|\s)(\w+)\s*\("),
        collected_in: None,
        include: None,
        mark: pattern(
            r"(?x) (?<skip> @([\w.]+\.)?(Disabled|Ignore)\b | @Test\(.*\benabled\s*=\s*false
                | \bAssumptions\.abort\b )
            | (?<skip_if> @(Disabled|Enabled)(If|On|For|In)\w* | \bassume(True|False|That|NotNull)\b )",
        ),
        mark_hints: "Disabled Ignore nabled assume Assumptions",
        expectation_hints: "assert verify( fail(",
    },
    Language {
        extensions: "rb",
        syntax: Syntax {
            block_comment: Some(raw("=begin", "\n=end")),
            has_regex_literals: true,
            has_heredocs: true,
            ..HASHES
        },
        files: pattern(r"(^|/)((test|spec)_[^/]*|[^/]*_(test|spec))\.rb$"),
        tests_beside_source: false,
        test: pattern(r#"^(def test_|[xf]?(it|specify|example|scenario|test)(\(?\s*['"]|\s+(do\b|\{)))"#),
        name: pattern(r#"(?:^def |['"])(\w+| +)"#),
        collected_in: None,
        include: None,
        mark: pattern(
            r"(?x) (?<skip> ^x(it|specify|example|scenario|describe|context)\b
                | (^|(then|\{|;|&&|\|\|)\ )(skip|pending|omit)($|\(|\ +(['\x22}]|[\w.]+))
                | ,\s*(:(skip|pending)\b|(skip|pending):\s*(true|['\x22])) )
            | (?<skip_if> ['\x22]\s*,\s*(skip|if|unless): )
            | (?<focus> ^f(it|specify|example|scenario|describe|context)\ *[('\x22A-Z]
                | ,\s*(:focus\b|focus:\s*true) )",
        ),
        mark_hints: "skip pending omit focus if: unless: xit fit specify example scenario describe context",
        expectation_hints: "expect assert refute must_ wont_ should",
    },
    Language {
        extensions: "sh bash bats",
        syntax: Syntax { strings: &[long("\""), raw("'", "'")], has_heredocs: true, ..HASHES },
        files: pattern(r"\.bats$|(^|/)(tests?|spec)/|[_.-](test|spec)\.\w+$"),
        tests_beside_source: false,
        test: pattern(r#"^(@test\s|(function )?test\w+\s*\(\)|function test\w+|[xf]?It ['"])"#),
        name: pattern(r#"(?:^(?:function )?|['"])(test\w+| +)"#),
        collected_in: None,
        include: None,
        mark: pattern(
            r"(?x) (?<skip_if> ^Skip\ if\b )
            | (?<skip> (^|(then|\{|;|&&|\|\|)\ )(skip|startSkipping|Skip|Pending)($|;|\ )
                | ^x(It|Describe)\b )
            | (?<focus> ^f(It|Describe)\b )",
        ),
        mark_hints: "skip Skip Pending xIt fIt Describe",
        expectation_hints: "assert refute [ should grep diff",
    },
];
