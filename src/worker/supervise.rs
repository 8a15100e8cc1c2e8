//! Watching a running attempt: observe, decide, act.

use std::{
    process::ExitStatus,
    time::{Duration, SystemTime},
};

use anyhow::Result;

use crate::{
    queue::Work,
    run::{
        Liveness,
        inbox::{Inbox, Message},
        judge::{self, Evidence},
    },
    sys::{
        clock::AwakeClock,
        files,
        process::{Job, Seen},
    },
    words::Supervision,
};

/// After its report an agent gets this long to end by itself, so that the reporting command can return.
const AFTER_REPORT: Duration = Duration::from_millis(300);
/// A silent tree that uses less of a core than this is only polling.
const BUSY_SHARE: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Reported,
    Exited(ExitStatus),
    Wedged,
    OutOfTime,
}

/// Signs of life, on a clock that stands still while the machine sleeps.
#[derive(Default)]
struct Activity {
    last: Duration,
    bytes: u64,
    /// When the tree's CPU time was last read, and what it was.
    cpu_sample: Option<(Duration, Duration)>,
}

impl Activity {
    /// Whether the job has printed, or has worked silently, since the last look.
    fn observe(&mut self, job: &Job, now: Duration, sample_every: Duration) -> bool {
        if std::mem::replace(&mut self.bytes, job.bytes_printed()) != self.bytes {
            return true;
        }
        // Reading the process table is too dear to do for a job that shows its life otherwise.
        let since = self.cpu_sample.map_or(self.last, |(at, _)| at.max(self.last));
        let Some(used) = (now - since >= sample_every).then(|| job.tree().cpu_time().ok()).flatten() else {
            return false;
        };
        let earlier = self.cpu_sample.replace((now, used));
        earlier.is_some_and(|(at, before)| used.saturating_sub(before) > (now - at).mul_f64(BUSY_SHARE))
    }
}

/// Returns when the attempt is to end. The caller ends its processes.
pub fn watch(work: &mut Work, job: &mut Job, is_agent: bool) -> Result<End> {
    let (limits, is_unattended) = (work.config.limits.clone(), work.run.mode == Supervision::Unsupervised);
    let sample_every = (limits.wedge.0.min(limits.fresh.0) / 4).min(Duration::from_secs(15));
    let mut inbox = Inbox::of(&work.project.state, &work.run);
    let (mut clock, mut activity, mut reported_at) = (AwakeClock::start(), Activity::default(), None);
    loop {
        let (status, now) = (job.poll(), clock.read());
        let letters = inbox.new_letters()?;
        if activity.observe(job, now, sample_every) || !letters.is_empty() {
            activity.last = now;
            let _ = files::touch(&work.project.state.activity_path(&work.run.id), SystemTime::now());
        }
        for letter in letters {
            let Message::Report(report) = letter.message;
            reported_at = reported_at.or(report.verb.ends_attempt().then_some(now));
        }
        let alive = if status.is_some() { Seen::No } else { Seen::Yes };
        let evidence = Evidence { owned: true, last_verb: None, alive, silence: Some(now - activity.last) };
        let nap = match (reported_at, status, judge::classify(&evidence, limits.wedge.0)) {
            (Some(at), None, _) if now < at + AFTER_REPORT => at + AFTER_REPORT - now,
            (Some(_), ..) => return Ok(End::Reported),
            (None, Some(status), _) => return Ok(End::Exited(status)),
            // A supervised agent may be waiting for its person, and a command may be quiet by nature.
            (None, None, Liveness::Wedged) if is_unattended && is_agent => return Ok(End::Wedged),
            _ if is_unattended && now > limits.attempt.0 => return Ok(End::OutOfTime),
            _ => sample_every,
        };
        work.doze(nap)?;
    }
}
