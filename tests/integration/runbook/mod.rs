//! `crank supervisor`.

mod commands;
mod interview;
mod launching;
mod paths;
mod shapes;

use crate::support::{Outcome, World};

const ANSWERS: &str = "golden_rule = 'Hands off.'\nstance = 'harness-only'\nout_of_scope = ['secrets/']\n\
                       [[triggers]]\nsignal = 'The kettle boils'\nresponse = 'Make tea'\n";

impl World {
    fn add_loop(&self, name: &str, prompt: &str) {
        self.write(format!("TASKS/{name}/PROMPT.md"), prompt);
        self.write(format!("TASKS/{name}/run-log.md"), "");
    }

    fn init_with(&self, answers: &str, args: &[&str]) -> Outcome {
        let file = self.root.join("answers.toml");
        self.write(&file, answers);
        self.crank(&[&["supervisor", "init", "--answers", file.to_str().unwrap()], args].concat())
    }

    fn runbook(&self, name: &str) -> Runbook {
        Runbook(self.read(format!("TASKS/{name}/SUPERVISOR.md")))
    }

    fn generate(&self, name: &str) -> Runbook {
        self.init_with(ANSWERS, &["--force", "--", name]).ok();
        self.runbook(name)
    }

    /// Writes the runbook for the prompt at this path, with `keys` added to the answers.
    fn generate_at(&self, prompt: &str, keys: &str) -> Runbook {
        self.init_with(&format!("{keys}\n{ANSWERS}"), &["--force", prompt]).ok();
        Runbook(self.read(std::path::Path::new(prompt).with_file_name("SUPERVISOR.md")))
    }
}

struct Runbook(String);

impl Runbook {
    fn section(&self, heading: &str) -> &str {
        self.0.split("\n## ").find(|section| section.starts_with(heading)).unwrap()
    }

    /// The code blocks under Launch: the command, then the lines that start it in tmux.
    fn blocks(&self) -> Vec<&str> {
        let starts = self.section("Launch").split("```sh\n").skip(1);
        starts.map(|rest| rest.split_once("\n```").unwrap().0).collect()
    }

    #[track_caller]
    fn has(&self, heading: &str, wanted: &[&str]) -> &Runbook {
        let section = self.section(heading);
        for words in wanted {
            assert!(section.contains(words), "`{words}` is not in:\n{section}");
        }
        self
    }

    #[track_caller]
    fn lacks(&self, unwanted: &[&str]) -> &Runbook {
        for words in unwanted {
            assert!(!self.0.contains(words), "`{words}` is in:\n{}", self.0);
        }
        self
    }
}
