//! Reads the rows and the verdicts from the files. It looks again on file events.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};
use std::{path::PathBuf, sync::Arc};

use anyhow::Result;

use super::background::Source;
use super::row::{Group, Row, Scene};
use crate::alert::{Alert, Alerts};
use crate::error;
use crate::project::Project;
use crate::queue::{Board, Phase, Runs};
use crate::report::tend::{self, HealthFacts, Verdict};
use crate::report::{status, tasks};
use crate::run::{Bucket, Lane, Outcome, Run};
use crate::sys::{clock::Time, waker::Waker};

/// As far back as the digest looks, and no more than are worth a `git diff` each.
const LANDED_WITHIN: Duration = Duration::from_hours(12);
const LANDED_COUNT: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Here,
    /// Also each repository that has an unfinished run or an alert.
    All,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Repo {
    pub name: String,
    /// `None` if it cannot be read.
    pub verdict: Option<Verdict>,
    pub workers: usize,
    /// What is wrong with the repository as a whole, and what to do.
    pub trouble: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Fleet {
    pub repos: Vec<Repo>,
    /// By group.
    pub rows: Vec<Row>,
    /// The alerts of repositories that are not shown.
    pub elsewhere: usize,
}

/// What is kept about a repository from one look to the next.
#[derive(Default)]
struct Memory {
    /// How many runs had finished when `landed` was read.
    finished: usize,
    /// Newest first.
    landed: Vec<Arc<Run>>,
    stalled_since: Option<Instant>,
}

pub struct Survey {
    here: Option<Project>,
    alerts: Alerts,
    memories: HashMap<PathBuf, Memory>,
    watched: Vec<PathBuf>,
    /// With the ages of its rows at that time.
    told: Option<(Fleet, Vec<String>)>,
}

impl Memory {
    fn read_landed(&mut self, project: &Project) -> Result<()> {
        let finished = project.store.run_ids(Lane::Work, Bucket::Done)?.len();
        if finished != self.finished {
            let mut runs =
                project.store.finished_since(Time(Time::now().0 - LANDED_WITHIN.as_millis() as i64))?;
            runs.retain(|run| run.outcome() == Some(Outcome::Closed));
            self.landed = runs.into_iter().rev().take(LANDED_COUNT).map(Arc::new).collect();
            self.finished = finished;
        }
        Ok(())
    }

    /// As `crank tend` does, it gives a worker that is between two tasks some time before it calls a stall.
    fn verdict(&mut self, facts: HealthFacts) -> Verdict {
        let is_stalled = tend::verdict(&facts) == Verdict::Stalled;
        self.stalled_since = is_stalled.then(|| self.stalled_since.unwrap_or_else(Instant::now));
        let is_fresh = self.stalled_since.is_some_and(|since| since.elapsed() < tend::CLAIM_TIMEOUT);
        tend::verdict(&if is_fresh { HealthFacts { free_workers: 0, ..facts } } else { facts })
    }

    fn look(&mut self, project: &Arc<Project>, rows: &mut Vec<Row>) -> Result<Repo> {
        let (config, board) = (project.config(), Board::load(project)?);
        let bad_config = config.as_ref().err().map(error::describe);
        let (config, workers) = (config.unwrap_or_default(), project.store.live_workers()?);
        self.read_landed(project)?;
        let scene = Scene { project, board: &board, config: &config, workers: &workers };
        let listed = tasks::all(&board);
        let (queued, others): (Vec<_>, Vec<_>) = listed.iter().partition(|task| task.phase == Phase::Queued);
        let unfinished = queued.into_iter().chain(others).filter(|task| !task.phase.is_over());
        rows.extend(unfinished.map(|task| Row::of_task(&scene, task, None)));
        let mut shown = HashSet::new();
        let latest = self.landed.iter().filter(|run| shown.insert(&run.task_id));
        for run in latest.filter(|run| !status::is_undone(&board, run)) {
            let closed =
                tasks::TaskRow::by_id(&board, &run.task_id).filter(|task| task.phase == Phase::Closed);
            rows.extend(closed.map(|task| Row::of_task(&scene, &task, Some(run))));
        }
        let tending = tend::assess(&board, &config)?;
        let verdict = self.verdict(tending.facts);
        let pause =
            project.store.pause().map(|it| format!("claiming is paused ({}): crank resume", it.reason));
        let remedy = tending.next.first().filter(|_| verdict < Verdict::NeedsAttention);
        let remedy = remedy.map(|command| format!("work waits, and no worker takes it: {command}"));
        let trouble = bad_config.or(pause).or(remedy);
        Ok(Repo { name: project.name(), verdict: Some(verdict), workers: workers.len(), trouble })
    }
}

impl Survey {
    pub fn new(here: Option<Project>) -> Result<Survey> {
        Ok(Survey {
            here,
            alerts: Alerts::open()?,
            memories: HashMap::new(),
            watched: Vec::new(),
            told: None,
        })
    }

    fn projects(&self, scope: Scope, alerts: &[Alert]) -> Vec<Project> {
        let mut projects = Vec::from_iter(self.here.clone());
        if scope == Scope::All {
            // One whose runs cannot be read is shown, with the cause.
            let is_live = |project: &Project| {
                !Runs::load(project).is_ok_and(|runs| runs.open.is_empty() && runs.damaged.is_empty())
            };
            let alerted: HashSet<&PathBuf> = alerts.iter().filter_map(|alert| alert.repo.as_ref()).collect();
            projects.extend(Project::known().into_iter().filter(is_live));
            projects.extend(alerted.into_iter().filter_map(|home| Project::find(home).ok()));
            projects[usize::from(self.here.is_some())..].sort_by(|one, other| one.home.cmp(&other.home));
            let mut seen = HashSet::new();
            projects.retain(|project| seen.insert(project.home.clone()));
        }
        projects
    }

    /// Whether the folders are new to the waker, so that a change since the look may have been missed.
    fn watch(&mut self, projects: &[Arc<Project>], rows: &[Row], waker: &mut Waker) -> bool {
        let mut dirs = vec![self.alerts.dir().to_owned()];
        dirs.extend(
            projects.iter().flat_map(|project| [project.tasks.dir().to_owned(), project.store.signals_dir()]),
        );
        for row in rows.iter().filter(|row| row.phase == Some(Phase::Active)) {
            // A run's steps and reports ring no bell.
            if let (Some(project), Some(run)) = (&row.project, &row.run) {
                dirs.extend([
                    project.store.run_dir(run.lane, run.bucket, &run.id),
                    project.store.files_dir(&run.id),
                ]);
            }
        }
        // A waker that is asked for a missing folder polls; the slow look finds it soon enough.
        dirs.retain(|dir| dir.is_dir());
        let is_new = dirs != self.watched;
        if is_new {
            waker.unwatch_all();
            dirs.iter().for_each(|dir| waker.watch(dir));
            self.watched = dirs;
        }
        is_new
    }
}

impl Source for Survey {
    type Wish = Scope;
    type News = Fleet;

    fn look(&mut self, scope: &Scope, waker: &mut Waker) -> Option<Fleet> {
        let (alerts, mut fleet) = (self.alerts.list().unwrap_or_default(), Fleet::default());
        let projects: Vec<Arc<Project>> = self.projects(*scope, &alerts).into_iter().map(Arc::new).collect();
        for project in &projects {
            let looked =
                self.memories.entry(project.home.clone()).or_default().look(project, &mut fleet.rows);
            let unreadable = |error| Repo {
                name: project.name(),
                trouble: Some(error::describe(&error)),
                ..Repo::default()
            };
            fleet.repos.push(looked.unwrap_or_else(unreadable));
        }
        for alert in &alerts {
            let is_about = |row: &&mut Row| {
                alert.task_id.as_ref() == Some(&row.key.id) && alert.repo.as_ref() == Some(&row.key.repo)
            };
            let is_shown =
                *scope == Scope::All || projects.iter().any(|it| alert.repo.as_ref() == Some(&it.home));
            match fleet.rows.iter_mut().find(is_about) {
                Some(row) => row.take_alert(alert),
                None if is_shown => fleet.rows.push(Row::of_alert(alert)),
                None => fleet.elsewhere += 1,
            }
        }
        fleet.rows.sort_by_key(|row| {
            (row.group, std::cmp::Reverse(row.since.filter(|_| row.group == Group::Landed)))
        });
        if self.watch(&projects, &fleet.rows, waker) {
            waker.handle().wake();
        }
        let ages: Vec<String> = fleet.rows.iter().map(Row::age).collect();
        let is_known = self.told.as_ref().is_some_and(|(old, old_ages)| {
            (&old.repos, old.elsewhere, old_ages) == (&fleet.repos, fleet.elsewhere, &ages)
                && old.rows.iter().zip(&fleet.rows).all(|(old, new)| old.looks_like(new))
        });
        (!is_known).then(|| self.told.insert((fleet, ages)).0.clone())
    }

    /// A worker's death changes no file, so it also looks unasked: for at most a 1000th of the time.
    fn pace(&self, took: Duration) -> (Duration, Duration) {
        let least = (took * 5).clamp(Duration::from_millis(100), Duration::from_secs(2));
        (least, (took * 1000).clamp(Duration::from_secs(3), Duration::from_secs(20)))
    }
}
