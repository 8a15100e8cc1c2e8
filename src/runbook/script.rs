//! Finds the scripts that may run a loop.

use super::checkout::Checkout;
use super::locate::{self, Location, split};
use crate::sys::{files, text};

#[derive(Clone, Debug)]
pub struct Script {
    pub path: String,
    /// The command that runs it without arguments, from the top of the repository.
    pub command: String,
    /// The comment with which it begins.
    pub header: String,
    /// Its lines without the comments, followed by those of a script that it calls for each iteration.
    pub code: String,
    /// Whether it is plainly a loop script, and names this prompt and no other.
    pub is_certain: bool,
    repeats: bool,
    /// Whether it also names another prompt, so that its arguments probably choose between them.
    has_modes: bool,
}

impl Script {
    fn read(path: &str, checkout: &Checkout) -> Option<Script> {
        let is_executable = files::is_executable(&checkout.top.join(path));
        let is_shell = pattern!(r"\.(sh|bash|zsh)$").is_match(path);
        let is_program = has_loop_name(path) && pattern!(r"\.(py|m?js|ts|rb)$").is_match(path);
        let content = (is_shell || is_program || is_executable).then(|| checkout.read(path).ok())??;
        let shebang = content.lines().next().and_then(|line| line.strip_prefix("#!"));
        let interpreter = match (shebang, path.rsplit('.').next()) {
            (Some(_), _) if is_executable => String::new(),
            (Some(line), _) => format!("{} ", line.trim().trim_start_matches("/usr/bin/env ")),
            _ if is_shell => "bash ".to_owned(),
            (_, Some("py")) => "python3 ".to_owned(),
            (_, Some("js" | "mjs")) => "node ".to_owned(),
            _ => return None,
        };
        let lines = content.lines().skip(shebang.iter().count()).skip_while(|line| line.is_empty());
        let header = lines.clone().map_while(|line| line.strip_prefix('#'));
        let header: Vec<_> = header.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
        let code = lines.filter(|line| !line.trim_start().starts_with('#')).collect::<Vec<_>>().join("\n");
        Some(Script {
            path: path.to_owned(),
            command: format!("{interpreter}{}", text::quoted(&format!("./{path}"))),
            header: header.join("\n").trim().to_owned(),
            repeats: pattern!(r"(?m)(^|;)\s*(while|until|for)\b").is_match(&code),
            code,
            is_certain: false,
            has_modes: false,
        })
    }

    /// Returns whether the code names `target` by its path from the top, or from the script's directory.
    fn names(&self, target: &str, checkout: &Checkout) -> bool {
        let (dir, _) = split(&self.path);
        let (_, file) = split(target);
        let in_path = |c: char| c.is_alphanumeric() || "_-./${}".contains(c);
        self.code.match_indices(file).any(|(at, _)| {
            let through_file = &self.code[..at + file.len()];
            let written = &through_file[self.code[..at].trim_end_matches(in_path).len()..];
            // A variable or a command at the start stands for one of those two directories.
            let written = pattern!(r"^(\$\{?\w+\}?/|[/-])?(\./)?").replace(written, "");
            let beside = format!("{dir}{written}");
            let is_whole = !self.code[at + file.len()..].starts_with(|c: char| c.is_alphanumeric());
            let is_spelled_out = target != file && through_file.ends_with(target);
            is_whole
                && (is_spelled_out || beside == target || (written == target && !checkout.exists(&beside)))
        })
    }

    /// Makes the command enter the script's directory, if the script expects to be started there.
    fn enter_directory_for(&mut self, prompt: &str) {
        let (dir, file) = split(&self.path);
        let is_relative = |line: &str| {
            let before = line.split_once(split(prompt).1).map(|(before, _)| before.trim_end_matches("./"));
            before.is_some_and(|before| !pattern!(r"(?i)dir|root|__file__|/$").is_match(before))
        };
        let changes_directory = pattern!(r"(?m)^\s*cd ").is_match(&self.code);
        if !dir.is_empty()
            && prompt.starts_with(dir)
            && !changes_directory
            && self.code.lines().any(is_relative)
        {
            let here = self
                .command
                .replace(&text::quoted(&format!("./{}", self.path)), &text::quoted(&format!("./{file}")));
            self.command = format!("cd {} && {here}", text::quoted(dir.trim_end_matches('/')));
        }
    }

    /// Returns the arguments with which `command` runs this script, if it does.
    pub fn arguments_in(&self, command: &str) -> Option<Vec<String>> {
        let words = shlex::split(command)?;
        let is_it = |word: &String| {
            format!("/{}", self.path).ends_with(&format!("/{}", word.trim_start_matches("./")))
        };
        let at = words.iter().position(is_it)?;
        let runs = pattern!(r"=|^(&&|nohup|caffeinate)$|(^|/)((ba|z)?sh|python3?|node|bun)$");
        let arguments = words[at + 1..].iter().take_while(|word| !word.starts_with(['|', '>', '&', ';']));
        (at == 0 || runs.is_match(&words[at - 1])).then(|| arguments.cloned().collect())
    }

    /// Returns a documented call as a command from the top, unless that call would not start the loop.
    pub fn launching_call(&self, code: &str) -> Option<String> {
        let arguments = self.arguments_in(code)?;
        let is_other_mode = pattern!(r"^-*(h|help|version|status|stop|reset|resume|clean|dry-run|once)$");
        // Documents go stale, and show options and modes that the script does not have.
        let is_unknown = |word: &str| {
            let is_keyword =
                word.starts_with("--") || (self.has_modes && word.starts_with(char::is_alphabetic));
            is_keyword && !self.code.contains(word.split('=').next().unwrap_or(word))
        };
        if arguments.iter().any(|word| is_other_mode.is_match(word) || is_unknown(word)) {
            return None;
        }
        if code.contains(&self.path) && !self.command.starts_with("cd ") {
            return Some(code.to_owned());
        }
        let words = arguments.iter().map(|word| format!(" {}", text::quoted(word)));
        Some(format!("{}{}", self.command, words.collect::<String>()))
    }

    /// Returns whether it certainly runs the loop when it gets no arguments.
    pub fn runs_loop_as_is(&self) -> bool {
        let needs_arguments =
            pattern!(r#"\$\{1:?\?|-z "?\$\{?1\b|\$#"? +-(eq 0|lt [1-9]|ne [1-9])|seq (1 )?"?\$1|<=? ?\$1"#);
        self.is_certain && self.repeats && !needs_arguments.is_match(&self.code)
    }

    /// Returns the log files that it names.
    pub fn logs(&self) -> Vec<String> {
        let log =
            pattern!(r#"(?m)(?:[\s="'>]|\$\{?\w*ROOT\w*\}?/)([\w.][\w./-]*\.(?:log|jsonl))(?:["'\s;]|$)"#);
        let mut logs: Vec<_> = log.captures_iter(&self.code).map(|found| found[1].to_owned()).collect();
        logs.sort();
        logs.dedup();
        logs
    }
}

fn has_loop_name(path: &str) -> bool {
    pattern!(r"(?i)loop|ralph|^(run|start|launch)\.").is_match(split(path).1)
}

/// Returns the scripts that name the prompt. If there are none, returns loop scripts nearby as guesses.
pub fn find(location: &Location, checkout: &Checkout) -> Vec<Script> {
    let prompt = location.prompt_path();
    let is_beside = |path: &str| split(path).0 == location.dir;
    let is_elsewhere = pattern!(r"(^|/)(tests?|node_modules|vendor)/|^TASKS/[^/]+/|^([^/]+/){3}");
    let paths = checkout.paths.iter().filter(|path| is_beside(path) || !is_elsewhere.is_match(path));
    let all = paths.filter_map(|path| Script::read(path, checkout));
    let (mut readers, mut others): (Vec<_>, Vec<_>) = all.partition(|script| script.names(&prompt, checkout));
    if readers.is_empty() {
        let is_generic = |script: &Script| pattern!(r"(?i)loop|ralph").is_match(split(&script.path).1);
        let is_own = |script: &Script| !location.dir.is_empty() && is_beside(&script.path);
        others.retain(|it| it.repeats && has_loop_name(&it.path) && (is_generic(it) || is_own(it)));
        return others;
    }
    readers.iter_mut().for_each(|reader| reader.enter_directory_for(&prompt));
    // One script often runs a single iteration, and another repeats it.
    for mut outer in others.into_iter().filter(|script| script.repeats) {
        if let Some(inner) = readers.iter().find(|it| !it.repeats && outer.names(&it.path, checkout)) {
            outer.enter_directory_for(&inner.path);
            outer.code = format!("{}\n{}", outer.code, inner.code);
            readers.push(outer);
        }
    }
    if readers.iter().any(|script| script.repeats && has_loop_name(&script.path)) {
        readers.retain(|script| script.repeats);
    }
    let other_prompts = checkout.paths.iter().filter(|path| locate::is_prompt_name(path) && **path != prompt);
    for script in &mut readers {
        script.has_modes = other_prompts.clone().any(|other| script.names(other, checkout));
        let runs_agent =
            pattern!(r"(?m)(^|[|(;]|do )\s*(claude|codex|gemini|opencode|amp) ").is_match(&script.code);
        let is_helper =
            pattern!(r"(?i)once|test|check|valid|setup|install|init|monitor").is_match(split(&script.path).1);
        let is_loop = has_loop_name(&script.path) || (script.repeats && runs_agent);
        script.is_certain = is_loop && !is_helper && !script.has_modes;
    }
    readers
}
