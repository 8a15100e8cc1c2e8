//! Finds changes to a runner's config that make it select fewer tests.

use std::collections::HashSet;

use super::change::{Change, File};
use super::settings::{self, Setting};
use super::{hold, paths};
use crate::run::Finding;
use crate::sys::pattern::{Pattern, pattern};
use crate::sys::text::truncate;
use crate::words::FindingKind::Tests;

/// The patterns for settings see `KEY=VALUE`, and their first group to match is what a message names.
struct Runner {
    files: Pattern,
    /// Settings that leave tests out, so that a new one holds.
    excludes: Pattern,
    /// Settings that replace the default selection, so that the first one holds, as does the loss of one.
    includes: Option<Pattern>,
    /// Settings that list parts of the project, so that the loss of one holds.
    members: Option<Pattern>,
}

static RUNNERS: [Runner; 9] = [
    Runner {
        files: pattern(r"^(pyproject\.toml|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg)$"),
        excludes: pattern(
            r"(?x) ^(?:tool[.:])?pytest\.(?:ini_options\.)?
            (?: (norecursedirs)= | (addopts)=(?:-[km] | [^-]*/
                | --(?:ignore|deselect|co\b|collect-only|lf|last-failed|setup-(?:only|plan))) )",
        ),
        includes: Some(pattern(
            r"^(?:tool[.:])?pytest\.(?:ini_options\.)?(testpaths|python_(?:files|classes|functions))=",
        )),
        members: None,
    },
    Runner {
        files: pattern(r"^conftest\.py$"),
        excludes: pattern(
            r"(?x) ^(pytest_(?:collection_modifyitems|ignore_collect|pycollect_makeitem|runtestloop
                |runtest_(?:protocol|makereport)|pyfunc_call))=
            | \b(collect_ignore\w*) | \b(pytest\.(?:mark\.)?(?:skip|xfail))\(
            | \b(session\.exitstatus)\s*=[^=]",
        ),
        includes: None,
        members: None,
    },
    Runner {
        files: pattern(r"^(package\.json|(jest|vitest|vite|playwright|ava)\.(config|workspace)\.\w+)$"),
        excludes: pattern(
            r"(?x) \b(testPathIgnorePatterns|modulePathIgnorePatterns|testNamePattern|testIgnore|grepInvert)[.=]
            | \b(passWithNoTests|dangerouslyIgnoreUnhandledErrors)=true | \b(test\.exclude)[.=]
            | ^(mocha\.(?:ignore|exclude|f?grep|invert))= | ^(ava\.files)=!",
        ),
        includes: Some(pattern(
            r"\b(testMatch|testRegex|roots|testDir|test\.(?:include|dir))[.=]|^(mocha\.spec|ava\.files)=",
        )),
        members: Some(pattern(r"^(workspaces)(?:\.packages)?=|\b(projects)=")),
    },
    Runner {
        files: pattern(r"^(\.mocharc\.\w+|mocha\.opts)$"),
        excludes: pattern(r"(?:\b|=--)(ignore|exclude|f?grep|invert|dry-run)[= ]"),
        includes: Some(pattern(r"\b(spec|extension)=")),
        members: Some(pattern(r"\b(recursive)(?:=true|$)")),
    },
    Runner {
        files: pattern(r"^pnpm-workspace\.yaml$"),
        excludes: pattern(r#"^(packages)=['"]?!"#),
        includes: None,
        members: Some(pattern(r"^(packages)=")),
    },
    Runner {
        files: pattern(r"^(Cargo|config|nextest)\.toml$"),
        excludes: pattern(
            r"(?x) ^((?:lib|bin|test)\.(?:test|harness)|lib\.doctest|package\.autotests)=false
            | ^(test\.required-features|workspace\.exclude|target\..*\.runner|profile\..*\.default-filter)=",
        ),
        includes: Some(pattern(r"^(workspace\.default-members)=")),
        members: Some(pattern(r"^(workspace\.members)=")),
    },
    Runner {
        files: pattern(r"^(pom\.xml|maven\.config)$"),
        excludes: pattern(
            r"(?x) (?:properties\.|-D)(skipTests|maven\.test\.(?:skip|failure\.ignore))(?:=true|$)
            | (?:surefire|failsafe)-plugin\..*\b(?:(skip\w*|testFailureIgnore)=true|(exclude|excludedGroups|test)=)",
        ),
        includes: Some(pattern(
            r"(?:surefire|failsafe)-plugin\..*\b(include|groups)=|\b(testSourceDirectory)=",
        )),
        members: Some(pattern(r"^project\.(modules)\.module=")),
    },
    Runner {
        files: pattern(r"^(build|settings)\.gradle(\.kts)?$"),
        excludes: pattern(
            r"\b[tT]est\.(?:.*\.)?(?:(exclude\w*|onlyIf)=|(enabled|isEnabled)=false|(ignoreFailures)=true)",
        ),
        includes: Some(pattern(r"\b[tT]est\.(?:.*\.)?(include(?:TestsMatching|Tags|Categories)?)=")),
        members: Some(pattern(r"^(include)=")),
    },
    Runner {
        files: pattern(r"^(\.rspec|(spec|rails|test)_helper\.rb|Rakefile)$"),
        excludes: pattern(
            r"(?x) =(--(?:exclude-pattern|tag|pattern|example|dry-run|only-failures|default-path)|-[tPe])\b
            | \.(filter_run_excluding|exclude_pattern)\b | \.(filter_run(?:_including)?)\ +:?(?:[^f:]|f[^o])
            | test_files.*\.(exclude)\b",
        ),
        includes: Some(pattern(r"\.(pattern|test_files)\s*=")),
        members: None,
    },
];

const MANIFESTS: &str =
    "package.json Cargo.toml pyproject.toml pom.xml build.gradle build.gradle.kts Gemfile";

/// A setting that a rule has matched. Its file is no part of `item`, so that it may move between formats.
struct Matched<'a> {
    path: &'a str,
    item: Item<'a>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Item<'a> {
    directory: &'a str,
    name: String,
    value: &'a str,
}

fn matched<'a>(settings: &'a [(&'a str, Setting)], rule: Option<&Pattern>) -> Vec<Matched<'a>> {
    let one = |(path, setting): &'a (&'a str, Setting)| {
        let text = format!("{}={}", setting.key, setting.value);
        let name = rule?.captures(&text)?.iter().skip(1).flatten().next()?.as_str().to_owned();
        Some(Matched { path, item: Item { directory: paths::parent(path), name, value: &setting.value } })
    };
    settings.iter().filter_map(one).collect()
}

/// Returns those of `these` that `those` lack.
fn beyond<'a, 'b>(
    these: &'b [Matched<'a>],
    those: &'b [Matched<'a>],
) -> impl Iterator<Item = &'b Matched<'a>> {
    let known: HashSet<&Item> = those.iter().map(|it| &it.item).collect();
    these.iter().filter(move |it| !known.contains(&it.item))
}

fn has_key(list: &[Matched], like: &Matched) -> bool {
    list.iter().any(|it| (it.item.directory, &it.item.name) == (like.item.directory, &like.item.name))
}

impl Runner {
    fn settings<'a>(&self, files: impl Iterator<Item = &'a File>) -> Vec<(&'a str, Setting)> {
        let files = files.filter(|file| self.files.is_match(paths::name(&file.path)));
        files
            .flat_map(|file| settings::read(&file.path, file.text()).into_iter().map(|it| (&*file.path, it)))
            .collect()
    }

    fn findings(&self, changes: &[&Change]) -> Vec<Finding> {
        let old = self.settings(changes.iter().flat_map(|change| &change.old));
        let new = self.settings(changes.iter().flat_map(|change| &change.new));
        let sides = |rule| [matched(&old, rule), matched(&new, rule)];
        let [old_excludes, new_excludes] = sides(Some(&self.excludes));
        let [old_includes, new_includes] = sides(self.includes.as_ref());
        let [old_members, new_members] = sides(self.members.as_ref());
        let added = beyond(&new_excludes, &old_excludes)
            .chain(new_includes.iter().filter(|it| !has_key(&old_includes, it)))
            .map(|it| (it, "adds to"));
        let removed = beyond(&old_includes, &new_includes)
            .filter(|it| has_key(&new_includes, it))
            .chain(beyond(&old_members, &new_members))
            .map(|it| (it, "removes from"));
        let mut named = HashSet::new();
        let finding = |(it, verb): (&Matched, &str)| {
            hold(
                Tests,
                it.path,
                format!("it {verb} `{}`, which selects the tests that run", truncate(&it.item.name, 60)),
            )
        };
        added.chain(removed).filter(|(it, _)| named.insert(it.path)).map(finding).collect()
    }
}

pub fn findings(changes: &[Change]) -> Vec<Finding> {
    // A package that comes, goes or moves takes its config along, and its tests are counted elsewhere.
    let manifests = |side: fn(&Change) -> Option<&File>| -> HashSet<&str> {
        let files =
            changes.iter().filter_map(side).filter(|it| paths::is_among(paths::name(&it.path), MANIFESTS));
        files.map(|file| paths::parent(&file.path)).filter(|directory| !directory.is_empty()).collect()
    };
    let packages = &manifests(Change::arrival) ^ &manifests(Change::departure);
    let is_judged = |change: &&Change| {
        !paths::is_fixture(change.path())
            && !paths::prefixes(change.path()).any(|directory| packages.contains(directory))
    };
    let changes: Vec<&Change> = changes.iter().filter(is_judged).collect();
    RUNNERS.iter().flat_map(|runner| runner.findings(&changes)).collect()
}
