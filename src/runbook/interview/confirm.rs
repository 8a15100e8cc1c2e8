//! Shows what was found in the loop's files, and lets the user correct it.

use anyhow::Result;

use super::{Interview, pick_one, split_list};
use crate::runbook::answers::{Corrections, LaunchAnswer};
use crate::runbook::{facts::LoopFacts, generated::Machine, infer::Findings};
use crate::sys::text;

impl Interview<'_> {
    fn launch(&self, findings: &Findings) -> Result<LaunchAnswer> {
        let mut menu = Vec::new();
        for command in &findings.candidates {
            let label = format!("{}  ({})", text::sanitize_line(&command.text), command.origin);
            menu.push((label, LaunchAnswer::Command(command.text.clone())));
        }
        menu.push(("It has no command yet: have crank generate one".to_owned(), LaunchAnswer::Generate));
        menu.push(("Leave it out: I will start the loop myself".to_owned(), LaunchAnswer::Unknown));
        let prompt = findings.location.prompt_path();
        let question = format!("Which command runs the loop on {prompt}, from the repository root?");
        self.menu(&question, menu.iter().map(|(label, _)| label));
        self.ask_until("A number, or the command:", |reply| match pick_one(reply, &menu) {
            Some(picked) => picked.map(|(_, answer)| answer.clone()),
            None => super::free_text(reply).map(LaunchAnswer::Command),
        })
    }

    fn cap(&self) -> Result<u32> {
        self.ask_until("Maximum number of iterations (0 for no cap):", |reply| {
            reply.parse().map_err(|_| "Give a whole number.".to_owned())
        })
    }

    fn list(&self, what: &str) -> Result<Option<Vec<String>>> {
        self.ask_until(&format!("{what} (Enter for none):"), split_list).map(Some)
    }

    /// Asks for the launch command if it is uncertain, and then for corrections until there are no more.
    pub fn confirm(&self, findings: &Findings, machine: &Machine) -> Result<Corrections> {
        let mut given = Corrections::default();
        if LoopFacts::settle(findings, machine, &given).is_launch_unknown() {
            given.launch = Some(self.launch(findings)?);
        }
        loop {
            let summary = LoopFacts::settle(findings, machine, &given).summary();
            let question = format!("Is this right for {}?", findings.location.prompt_path());
            self.menu(&question, summary.iter().map(|(label, value)| format!("{label:<15} {value}")));
            let row = self.ask_until("A number to change, or Enter to accept:", |reply| {
                match pick_one(reply, &[1, 2, 3, 4, 5]) {
                    Some(picked) => picked.copied().map(Some),
                    None if ["", "y", "yes"].contains(&reply.to_lowercase().as_str()) => Ok(None),
                    None => Err("Give the number of the line that is wrong.".to_owned()),
                }
            })?;
            match row {
                None => return Ok(given),
                Some(1) => given.launch = Some(self.launch(findings)?),
                Some(2) => given.max_iterations = Some(self.cap()?),
                Some(3) => given.stop_tokens = self.list("What the agent prints to stop the loop")?,
                Some(4) => given.stop_files = self.list("Files that stop the loop when they exist")?,
                Some(_) => given.state_files = self.list("Files in which the loop keeps its state")?,
            }
        }
    }
}
