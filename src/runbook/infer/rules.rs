//! Extracts a loop's mission, conditions, limits and conventions from its documents.

use super::docs::{Docs, GUIDES};
use super::signals::is_stop_heading;
use crate::runbook::answers::PartialAnswers;
use crate::runbook::markdown::{self, Passage, Quote};

#[derive(Debug, Default)]
pub struct Rules {
    pub mission: Vec<Quote>,
    pub preconditions: Vec<Quote>,
    pub stop_conditions: Vec<Quote>,
    pub scope: Vec<Quote>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Mission,
    Precondition,
    Stop,
    Scope,
}

fn kind_of_heading(heading: &str) -> Option<Kind> {
    let mission = pattern!(r"(?i)^(the |your )?(mission|goal|objective|purpose|aim)s?\b");
    let precondition =
        pattern!(r"(?i)pre-?(condition|requisite|flight)|^before (you )?(start|begin|launch|run)");
    let scope =
        pattern!(r"(?i)\b(scope|constraints|boundaries|forbidden|off.limits|guardrails)\b|^(do not|never)");
    let kinds = [(mission, Kind::Mission), (precondition, Kind::Precondition), (scope, Kind::Scope)];
    let named = kinds.into_iter().find(|(words, _)| words.is_match(heading)).map(|(_, kind)| kind);
    named.or(is_stop_heading(heading).then_some(Kind::Stop))
}

fn kind_of_sentence(sentence: &str) -> Option<Kind> {
    let precondition = pattern!(concat!(
        r"(?i)\b(pre-?conditions?|prerequisites?|before (you )?(start|begin|launch)\w*|",
        r"must (already )?(exist|be (running|installed|set|clean|up|present|available|reachable)))\b|",
        r"^(this loop |the loop |it )?(requires|needs|assumes)\b"
    ));
    let scope = pattern!(concat!(
        r"(?i)\b((never|do not|don.t|must not) (touch|edit|modify|change|delete|remove|write|push|add)|",
        r"only (touch|edit|modify|change|work)|(touch|edit|modify|change|work) only|stay (in|inside|within)|",
        r"read-only|off.limits|out of scope)\b|^scope:"
    ));
    let stop = pattern!(concat!(
        r"(?i)\b((stop|halt|abort)s? (when|if|after|once|at|as soon as)|give up|stop conditions?|",
        r"(loop|you) (ends|stops|(is|are) (done|finished|over)) (when|once|after))\b|^(if|when|once) .*\b(stop|halt)\b"
    ));
    let kinds = [
        (pattern!(r"(?i)^(your |the )?(mission|goal|objective)( is|:)"), Kind::Mission),
        (precondition, Kind::Precondition),
        (stop, Kind::Stop),
        (scope, Kind::Scope),
    ];
    kinds.into_iter().find(|(words, _)| words.is_match(sentence)).map(|(_, kind)| kind)
}

fn add(quotes: &mut Vec<Quote>, quote: Quote) {
    if !quote.text.is_empty() && quotes.iter().all(|known| known.text != quote.text) {
        quotes.push(quote);
    }
}

impl Rules {
    pub fn of(docs: &Docs) -> Rules {
        let mut rules = Rules::default();
        for passage in docs.about_it() {
            let by_heading = kind_of_heading(passage.heading());
            let statements =
                if by_heading.is_some() { vec![passage.statement()] } else { passage.sentences() };
            for words in statements.iter().filter(|words| !docs.is_of_another(words)) {
                let quotes = match by_heading.or_else(|| kind_of_sentence(words)) {
                    Some(Kind::Mission) => &mut rules.mission,
                    Some(Kind::Precondition) => &mut rules.preconditions,
                    Some(Kind::Stop) => &mut rules.stop_conditions,
                    Some(Kind::Scope) => &mut rules.scope,
                    None => continue,
                };
                add(quotes, Quote::new(passage, words));
            }
        }
        if rules.mission.is_empty()
            && let Some(opening) = docs.own.iter().find(|passage| !passage.text.is_empty())
        {
            // The title often says more than a first paragraph such as `You are running in a loop`.
            let title = opening.headings.first().filter(|title| title.contains(' '));
            let title = title.map(|title| format!("{title}: ")).unwrap_or_default();
            rules.mission.push(Quote::new(opening, &(title + &opening.statement())));
        }
        rules
    }
}

/// Returns the paths that a sentence says never to touch.
pub fn forbidden_paths(sentence: &str) -> Vec<String> {
    let forbidding = pattern!(
        r"(?i)\b(?:never|do not|don.t|must not) (?:touch|edit|modify|change)\b(.*?)(?:;|\. |\b(?:except|but|unless|outside|other than|without|instead|use)\b|$)"
    );
    let is_path = |word: &&str| pattern!(r"^[\w.*/-]*[./][\w.*/-]*$").is_match(word);
    let objects = forbidding.captures_iter(sentence).filter_map(|found| found.get(1));
    objects.flat_map(|object| markdown::spans(object.as_str()).filter(is_path)).map(str::to_owned).collect()
}

/// Collects terms and conventions from the project's guides, once each: CLAUDE.md often repeats AGENTS.md.
pub fn conventions(docs: &Docs) -> Vec<Quote> {
    let heading =
        pattern!(r"(?i)\b(terms|terminology|glossary|vocabulary|conventions?|style|commits?|rules)\b");
    let defines = pattern!(r"(?i)\b(we call|is called|are called|means|stands for|commit messages?)\b");
    let is_marked = |it: &&Passage| heading.is_match(it.heading()) || defines.is_match(&it.statement());
    let guides = docs.project.iter().filter(|passage| GUIDES.contains(&passage.source.as_str()));
    let (marked, mut unmarked): (Vec<_>, Vec<_>) = guides.partition(is_marked);
    // All of a guide for agents is convention; a README is mostly about something else.
    unmarked.retain(|passage| passage.source != "README.md");
    let mut quotes = Vec::new();
    // Only the first few are shown, so those marked as terms or conventions go first.
    for passage in marked.into_iter().chain(unmarked) {
        let statement = passage.statement();
        let is_import = pattern!(r"^@\S+$").is_match(&statement);
        if !is_import && !docs.is_of_another(&passage.with_context()) {
            add(&mut quotes, Quote::new(passage, &statement));
        }
    }
    quotes
}

/// Extracts answers to the interview from the passages that mention a supervisor.
pub fn known_answers(docs: &Docs) -> PartialAnswers {
    let mentions = |text: &str| pattern!(r"(?i)\bsupervis(or|ion|ing)\b").is_match(text);
    let passages = docs.about_it().filter(|it| mentions(it.heading()) || mentions(&it.statement()));
    let statements: Vec<String> = passages.map(Passage::statement).collect();
    let value = |label: &regex_lite::Regex| {
        statements.iter().find_map(|statement| Some(label.captures(statement)?.get(1)?.as_str().to_owned()))
    };
    let paths: Vec<String> = statements.iter().flat_map(|statement| forbidden_paths(statement)).collect();
    PartialAnswers {
        golden_rule: value(pattern!(r"(?i)golden rule(?::| is:?) (.+)")),
        stance: value(pattern!(r"(?i)\bstance(?::| is:?) `?([\w-]+)")).and_then(|word| word.parse().ok()),
        budget: value(pattern!(r"(?i)intervention budget(?::| is| of) (\d+)"))
            .and_then(|number| number.parse().ok()),
        out_of_scope: (!paths.is_empty()).then_some(paths),
        triggers: Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runbook::answers::Stance;

    fn texts(quotes: &[Quote]) -> Vec<&str> {
        quotes.iter().map(|quote| quote.text.as_str()).collect()
    }

    #[test]
    fn rules_are_found_by_heading_and_by_wording() {
        let prompt = "Port the parser.\n\nPostgres must be running. Pick a file. Never edit `vendor/`. \
                      Give up after 3 red builds.\n\n## Prerequisites\n- a clean tree\n\n## Scope\n- just `src/`";
        let rules = Rules::of(&Docs::sample(prompt, "Never edit `LICENSE`."));
        assert_eq!(texts(&rules.mission), ["Port the parser."]);
        assert_eq!(texts(&rules.preconditions), ["Postgres must be running.", "a clean tree"]);
        assert_eq!(texts(&rules.stop_conditions), ["Give up after 3 red builds."]);
        assert_eq!(texts(&rules.scope), ["Never edit `vendor/`.", "just `src/`"]);
    }

    #[test]
    fn a_path_that_is_allowed_is_not_taken_as_forbidden() {
        assert_eq!(forbidden_paths("Never touch `a/` or `b.lock`; work in `src/`."), ["a/", "b.lock"]);
        assert_eq!(forbidden_paths("Do not edit anything outside `src/`."), [""; 0]);
    }

    #[test]
    fn a_readme_gives_only_its_terms_and_conventions() {
        let readme = "A fast parser.\n\n## Glossary\n| Term | Is |\n|-|-|\n| shard | one input file |\n";
        assert_eq!(texts(&conventions(&Docs::sample("", readme))), ["shard: one input file"]);
    }

    #[test]
    fn only_what_is_said_to_a_supervisor_answers_the_interview() {
        assert_eq!(known_answers(&Docs::sample("Golden rule: one fix a commit.", "")).golden_rule, None);
        let prompt =
            "## Supervision\n- Golden rule: Hands off.\n- Stance: `escalate-only`\n- Intervention budget: 5";
        let known = known_answers(&Docs::sample(prompt, ""));
        assert_eq!(known.golden_rule.as_deref(), Some("Hands off."));
        assert_eq!((known.stance, known.budget.map(u32::from)), (Some(Stance::EscalateOnly), Some(5)));
    }
}
