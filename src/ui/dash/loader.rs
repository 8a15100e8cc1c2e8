//! Loads the dashboard's rows and verdicts from the files, and reloads them on file events.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};
use std::{path::PathBuf, sync::Arc};

use anyhow::Result;

use super::background::Source;
use super::row::{Row, RowContext};
use crate::alert::{Alert, Alerts, Cause, SUMMARY};
use crate::error;
use crate::project::Project;
use crate::queue::{Board, Phase, Runs};
use crate::report::tasks::{self, ShownTask};
use crate::report::tend::{self, HealthFacts, Verdict};
use crate::run::{Bucket, Lane, Outcome, Run};
use crate::sys::{clock::Time, waker::Waker};
use crate::words::Group;

/// Landed tasks are shown as far back as in the digest. Their number is limited, as each costs a `git diff`.
const LANDED_WITHIN: Duration = Duration::from_hours(12);
const LANDED_COUNT: usize = 50;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    #[default]
    Here,
    /// Also each repository that has an unfinished run or an alert.
    All,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Repo {
    pub name: String,
    /// Its verdict, unless the repository cannot be read.
    pub verdict: Option<Verdict>,
    pub workers: usize,
    /// What is wrong with the repository as a whole, and what to do.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Fleet {
    pub repos: Vec<Repo>,
    /// Sorted by group.
    pub rows: Vec<Row>,
    /// How many alerts belong to repositories that are not shown.
    pub elsewhere: usize,
}

/// What is kept about a repository between polls.
#[derive(Default)]
struct RepoState {
    /// How many runs had finished when `landed` was read.
    finished: usize,
    /// Newest first.
    landed: Vec<Arc<Run>>,
    stalled_since: Option<Instant>,
}

pub struct Loader {
    here: Option<Project>,
    alerts: Alerts,
    repos: HashMap<PathBuf, RepoState>,
    watched: Vec<PathBuf>,
    /// The last update, with the ages of its rows at that time.
    last_sent: Option<(Fleet, Vec<String>)>,
}

impl RepoState {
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

    /// Returns the verdict. As in `crank tend`, an idle worker gets time to claim before it is a stall.
    fn verdict(&mut self, mut facts: HealthFacts) -> Verdict {
        if tend::verdict(&facts) != Verdict::Stalled {
            self.stalled_since = None;
        } else if self.stalled_since.get_or_insert_with(Instant::now).elapsed() < tend::CLAIM_TIMEOUT {
            facts.free_workers = 0;
        }
        tend::verdict(&facts)
    }

    fn load(&mut self, project: &Arc<Project>, rows: &mut Vec<Row>) -> Result<Repo> {
        let config = project.config();
        let config_error = config.as_ref().err().map(error::describe);
        let config = config.unwrap_or_default();
        let board = Board::load(project)?;
        let workers = project.store.live_workers()?;
        self.read_landed(project)?;
        let context = RowContext { project, board: &board, config: &config, workers: &workers };
        let listed = tasks::by_state(&board);
        rows.extend(listed.iter().map(|task| Row::of_task(&context, task, None)));
        let mut shown: HashSet<&str> = listed.iter().map(|task| task.row.id).collect();
        let latest = self.landed.iter().filter(|run| shown.insert(&run.task_id));
        for run in latest.filter(|run| !board.is_undone(run) && !board.is_dropped(run)) {
            let closed =
                tasks::TaskRow::by_id(&board, &run.task_id).filter(|task| task.phase == Phase::Closed);
            rows.extend(closed.map(|task| Row::of_task(&context, &ShownTask::of(&board, task), Some(run))));
        }
        let health = tend::assess(&board, &config, &listed)?;
        let need_person = listed.iter().filter(|task| task.group == Group::NeedsYou).count();
        let verdict = self.verdict(HealthFacts { need_person, ..health.facts });
        let problem = config_error.or(match (project.store.pause(), health.next.first()) {
            (Some(pause), _) => Some(format!("the queue is paused ({}); run crank resume", pause.reason)),
            (None, Some(command)) if verdict < Verdict::NeedsAttention => {
                Some(format!("tasks are waiting, but no worker is starting them; run {command}"))
            }
            _ => None,
        });
        Ok(Repo { name: project.name(), verdict: Some(verdict), workers: workers.len(), problem })
    }
}

impl Loader {
    pub fn new(here: Option<Project>) -> Result<Loader> {
        let alerts = Alerts::open()?;
        Ok(Loader { here, alerts, repos: HashMap::new(), watched: Vec::new(), last_sent: None })
    }

    fn projects(&self, scope: Scope, alerts: &[Alert]) -> Vec<Project> {
        let mut projects = Vec::from_iter(self.here.clone());
        if scope == Scope::All {
            // A repository whose runs cannot be read is shown, with the error.
            let is_live = |project: &Project| {
                !Runs::load(project).is_ok_and(|runs| runs.open.is_empty() && runs.damaged.is_empty())
            };
            let alerted: HashSet<&PathBuf> = alerts.iter().filter_map(|alert| alert.repo.as_ref()).collect();
            let first_other = projects.len();
            projects.extend(Project::known().into_iter().filter(is_live));
            projects.extend(alerted.into_iter().filter_map(|home| Project::find(home).ok()));
            projects[first_other..].sort_by(|one, other| one.home.cmp(&other.home));
            let mut seen = HashSet::new();
            projects.retain(|project| seen.insert(project.home.clone()));
        }
        projects
    }

    /// Watches the directories. If they have changed it asks for another poll, as an event may have been missed.
    fn watch(&mut self, projects: &[Arc<Project>], rows: &[Row], waker: &mut Waker) {
        let mut dirs = vec![self.alerts.dir().to_owned()];
        for project in projects {
            dirs.extend([project.tasks.dir().to_owned(), project.store.signals_dir()]);
        }
        for row in rows.iter().filter(|row| row.phase == Some(Phase::Active)) {
            // A run's steps and reports do not touch the signals directory.
            if let (Some(project), Some(run)) = (&row.project, &row.run) {
                dirs.push(project.store.run_dir(run.lane, run.bucket, &run.id));
                dirs.push(project.store.files_dir(&run.id));
            }
        }
        // Watching a missing directory makes the waker poll. The periodic reload finds it soon enough.
        dirs.retain(|dir| dir.is_dir());
        if dirs != self.watched {
            waker.unwatch_all();
            for dir in &dirs {
                waker.watch(dir);
            }
            self.watched = dirs;
            waker.handle().wake();
        }
    }
}

impl Source for Loader {
    type Request = Scope;
    type Update = Fleet;

    fn poll(&mut self, scope: &Scope, waker: &mut Waker) -> Option<Fleet> {
        let alerts = self.alerts.list().unwrap_or_default();
        let mut fleet = Fleet::default();
        let projects: Vec<Arc<Project>> = self.projects(*scope, &alerts).into_iter().map(Arc::new).collect();
        for project in &projects {
            let state = self.repos.entry(project.home.clone()).or_default();
            fleet.repos.push(state.load(project, &mut fleet.rows).unwrap_or_else(|error| Repo {
                name: project.name(),
                problem: Some(error::describe(&error)),
                ..Repo::default()
            }));
        }
        // The night's summary needs nobody, and the rows say all that it does.
        for alert in alerts.iter().filter(|alert| !alert.has_cause(Cause::Other(SUMMARY))) {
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
            (
                row.group,
                row.queue_position,
                std::cmp::Reverse((row.group == Group::Finished).then_some((row.is_doubtful, row.since))),
            )
        });
        self.watch(&projects, &fleet.rows, waker);
        let ages: Vec<String> = fleet.rows.iter().map(Row::age).collect();
        let is_known = self.last_sent.as_ref().is_some_and(|(old, old_ages)| {
            (&old.repos, old.elsewhere, old_ages) == (&fleet.repos, fleet.elsewhere, &ages)
                && old.rows.iter().zip(&fleet.rows).all(|(old, new)| old.looks_like(new))
        });
        if is_known {
            return None;
        }
        self.last_sent = Some((fleet.clone(), ages));
        Some(fleet)
    }

    /// Polls even without file events, for at most a 1000th of the time: a worker's death changes no file.
    fn interval(&self, took: Duration) -> (Duration, Duration) {
        let least = (took * 5).clamp(Duration::from_millis(100), Duration::from_secs(2));
        (least, (took * 1000).clamp(Duration::from_secs(3), Duration::from_secs(20)))
    }
}
