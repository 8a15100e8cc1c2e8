//! The commands that agents and loops run again and again. Building the parser for all of `crank` takes
//! longer than their work, so each is first tried with a parser for it alone.

use std::ffi::OsString;

use anyhow::Result;
use clap::{Args, Command};

use super::{RepoArg, report, task};

/// `None` for another command, and for all that only the full parser knows: `-C`, help and mistakes.
fn parse<A: Args>(command: &[&str], args: &[OsString]) -> Option<A> {
    let (_, rest) = args.split_at_checked(command.len()).filter(|(start, _)| *start == command)?;
    let parser = A::augment_args(Command::new("crank").no_binary_name(true).disable_help_flag(true));
    A::from_arg_matches_mut(&mut parser.try_get_matches_from(rest).ok()?).ok()
}

/// `None` if the arguments are for the full parser.
pub fn run() -> Option<Result<()>> {
    let (args, here): (Vec<_>, _) = (std::env::args_os().skip(1).collect(), RepoArg { dir: None });
    let report = || Some(parse::<report::Report>(&["report"], &args)?.run(&here));
    let done = || Some(parse::<report::Done>(&["done"], &args)?.run(&here));
    let list = || {
        let list = parse::<task::List>(&["task", "list"], &args)?;
        Some(here.project().and_then(|project| task::Command::List(list).run(&project)))
    };
    report().or_else(done).or_else(list)
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn it_reads_what_the_full_parser_reads_or_nothing() {
        let rows = [
            ("done", true),
            ("done a --no-changes", true),
            ("done --note -C", true),
            ("done --note --help", true),
            ("done -- -h", true),
            ("done -h", false),
            ("done -C elsewhere", false),
            ("done a b", false),
            ("land a", false),
            ("", false),
        ];
        for (line, is_read) in rows {
            let args: Vec<OsString> = line.split_whitespace().map(Into::into).collect();
            let quick = parse::<report::Done>(&["done"], &args);
            assert_eq!(quick.is_some(), is_read, "{line}");
            if let Some(quick) = quick {
                let full = Cli::parse_from([OsString::from("crank")].iter().chain(&args));
                assert_eq!(format!("{:?}", full.command), format!("Done({quick:?})"));
            }
        }
    }
}
