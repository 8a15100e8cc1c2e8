//! Programs that a test has started, and how they ended.

use std::{
    fs::File,
    os::unix::fs::FileExt,
    process::{Child, Command},
};

use rustix::process::{Pid, Signal};

use super::{PATIENCE, World};

#[derive(Debug)]
pub struct Outcome {
    pub command: String,
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Must have succeeded. Gives the output without its last line break.
    #[track_caller]
    pub fn ok(self) -> String {
        self.exits(0).stdout.trim_end_matches('\n').to_owned()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Outcome {
        assert_eq!(self.code, Some(code), "{}\n{}{}", self.command, self.stdout, self.stderr);
        self
    }

    /// Standard error must hold these words.
    #[track_caller]
    pub fn says(self, words: &str) -> Outcome {
        assert!(
            self.stderr.contains(words),
            "`{words}` is not in what {} said:\n{}",
            self.command,
            self.stderr
        );
        self
    }

    /// Standard output must hold these words.
    #[track_caller]
    pub fn prints(self, words: &str) -> Outcome {
        assert!(
            self.stdout.contains(words),
            "`{words}` is not in what {} printed:\n{}",
            self.command,
            self.stdout
        );
        self
    }
}

/// Ended on drop.
pub struct Background {
    command: String,
    child: Child,
    stdout: File,
    stderr: File,
}

fn contents(file: &File) -> String {
    let mut bytes = vec![0; file.metadata().unwrap().len() as usize];
    file.read_exact_at(&mut bytes, 0).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

impl Background {
    pub fn start(mut command: Command) -> Background {
        // Files, since a server that the command starts would hold a pipe open.
        let (stdout, stderr) = (tempfile::tempfile().unwrap(), tempfile::tempfile().unwrap());
        let child =
            command.stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap()).spawn().unwrap();
        Background {
            command: format!("{:?} {:?}", command.get_program(), command.get_args().collect::<Vec<_>>()),
            child,
            stdout,
            stderr,
        }
    }

    pub fn pid(&self) -> String {
        self.child.id().to_string()
    }

    /// All that it has written so far.
    pub fn output(&self) -> String {
        contents(&self.stdout) + &contents(&self.stderr)
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn signal(&mut self, signal: Signal) {
        if self.is_running() {
            rustix::process::kill_process(Pid::from_child(&self.child), signal).unwrap();
        }
    }

    /// SIGSTOP. Returns once it has taken effect.
    pub fn freeze(&mut self, world: &World) {
        self.signal(Signal::STOP);
        world.wait_until("it is frozen", || {
            world.run("ps", &["-o", "stat=", "-p", &self.pid()]).ok().trim().starts_with('T')
        });
    }

    /// SIGKILL, to this one process.
    pub fn kill(mut self) {
        self.signal(Signal::KILL);
        self.wait();
    }

    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        let status = crank::sys::clock::poll_until(PATIENCE, || self.child.try_wait().unwrap());
        let Some(status) = status else { panic!("{} did not end:\n{}", self.command, self.output()) };
        Outcome {
            command: self.command.clone(),
            code: status.code(),
            stdout: contents(&self.stdout),
            stderr: contents(&self.stderr),
        }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.signal(Signal::TERM);
        if crank::sys::clock::poll_until(PATIENCE / 6, || self.child.try_wait().unwrap()).is_none() {
            self.signal(Signal::KILL);
        }
    }
}
