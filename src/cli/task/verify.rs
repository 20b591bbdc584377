//! `task verify`, and the running of checks that `task apply --verify` shares.

use std::{path::Path, time::Duration};

use serde_json::json;

use super::{With, diff::delivered_patch, naming, start_of, verdict::Pin};
use crate::{
    cli::{
        Exit,
        input::{self, TaskName},
        output,
        session::Session,
        view::{self, BAD, GOOD},
    },
    domain::{Agent, Content, EventId, criteria::Grade, excerpt},
    error::{Code, Error, Result},
    git::{Delivery, Repo, Throwaway},
    interrupt,
    ops::{
        Answer, Mode,
        task::{Brief, Get, NewFinding, TaskRecord, Verdict},
    },
    runner::{Ending, Run, run_check},
};

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog task verify 12 --timeout 30m

THIS RUNS THE WORKER'S CODE, with your permissions. Read it first with `task diff`.
It exits 1 if a check fails. Your checkout is not touched.")]
pub struct Args {
    #[command(flatten)]
    task: TaskName,
    #[command(flatten)]
    limit: TimeLimit,
    #[command(flatten)]
    delivery: Pin,
}

#[derive(clap::Args)]
pub struct TimeLimit {
    /// How long each check may take
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = time_limit)]
    timeout: Duration,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let mut caller = session.caller()?;
        caller.inferred.extend(["findings", "tree"]);
        caller.local_options.push("verify");
        let delivery = self.delivery.resolve(session, &self.task.name, &mut caller)?;
        let task = session.read(&Get::now(self.task.name))?.task;
        let mut verdict = blank_verdict(&task, delivery.or_else(|| task.delivery.clone()));
        match session.client.write(&caller.in_mode(Mode::Ask), &verdict) {
            Ok(earlier) if earlier.replayed => {
                let passed = passed_earlier(&earlier.reply.task, &caller.agent)?;
                return show(session, earlier, passed);
            }
            Err(error) if error.code == Code::InvalidInput && !has_checks(&task) => {
                let hint = format!(
                    "Judge its criteria with `batonlog task verdict {} --pass ID`, if it has any.",
                    task.number
                );
                return Err(Error::invalid(
                    format!("task {} has no checks to run", task.number),
                    hint,
                ));
            }
            asked => drop(asked?),
        }

        let start = start_of(session, &task)?;
        let repo = (start.is_some() || task.patch.is_some()).then(Repo::required).transpose()?;
        let worktree = match (&repo, &task.patch, &start) {
            (Some(repo), Some(delivered), start) => {
                let patch = delivered_patch(session, &task)?;
                Some(Throwaway::of_delivery(
                    repo,
                    &Delivery {
                        start: start.as_ref(),
                        patch: &patch.0,
                        tree: delivered.tree.as_deref(),
                    },
                ))
            }
            (Some(repo), None, Some(start)) => Some(Throwaway::of_start(repo, start)),
            _ => None,
        };
        let passed = match worktree.transpose().map_err(naming(task.number))? {
            Some(worktree) => {
                verdict.tree = Some(worktree.tree.clone());
                run_checks(&task, worktree.path(), &self.limit, &mut verdict)?
            }
            None => {
                let empty = tempfile::tempdir()
                    .map_err(|cause| Error::io("make a temporary directory", &cause))?;
                run_checks(&task, empty.path(), &self.limit, &mut verdict)?
            }
        };
        show(session, session.client.write(&caller, &verdict)?, passed)
    }
}

pub fn has_checks(task: &TaskRecord) -> bool {
    checks(task).next().is_some()
}

/// A verdict that finds nothing yet, for each of the task's checks.
pub fn blank_verdict(task: &TaskRecord, delivery: Option<EventId>) -> Verdict {
    let findings =
        checks(task).map(|(id, _)| NewFinding::new(id.to_owned(), Grade::Unknown)).collect();
    Verdict { task: task.number.to_string(), delivery, findings, ..Verdict::default() }
}

/// Prints the checks, runs them in `dir`, fills in the verdict, and says whether all passed.
pub fn run_checks(
    task: &TaskRecord,
    dir: &Path,
    limit: &TimeLimit,
    verdict: &mut Verdict,
) -> Result<bool> {
    output::note("Running these checks on the worker's code:");
    checks(task).for_each(|(id, script)| output::note(&format!("  {id}: {script}")));
    for ((id, script), finding) in checks(task).zip(&mut verdict.findings) {
        interrupt::check()?;
        // An empty script would succeed, and prove nothing.
        if script.trim().is_empty() {
            finding.reason = Some("its command is no longer in the log".to_owned());
            continue;
        }
        let Run { ending, duration, output } =
            run_check(&script.replace("\r\n", "\n"), dir, limit.timeout)?;
        let how = describe(ending, duration);
        finding.status = if ending == Ending::Exited(0) { Grade::Pass } else { Grade::Fail };
        output::note(&format!("{id} {}: {how}", finding.status));
        finding.reason = Some(format!("{} {how}", excerpt(script)));
        finding.exit_code = if let Ending::Exited(code) = ending { Some(code) } else { None };
        finding.duration_ms = u64::try_from(duration.as_millis()).ok();
        finding.output = Some(Content([format!("$ {script}\n").as_bytes(), &output].concat()));
    }
    Ok(verdict.findings.iter().all(|finding| finding.status == Grade::Pass))
}

pub fn show(session: &Session, judged: Answer<Brief>, passed: bool) -> Result<Exit> {
    let reply = judged.map(|task| With { task, more: json!({"passed": passed}) });
    session.show(
        reply,
        |With { task: Brief { task, failures, .. }, .. }: &With<Brief, _>, text| {
            match passed {
                true => text.styled(GOOD, format!("Every check of task {} passed.", task.number)),
                false => text.styled(
                    BAD,
                    format!("A check of task {} failed. Nothing was applied.", task.number),
                ),
            }
            view::criteria::table(text, &task.criteria);
            view::criteria::failures(text, failures);
            view::task::next(text, task);
        },
    )?;
    Ok(Exit::after_check(passed))
}

/// What a run that is being repeated under its key found, if that still holds.
fn passed_earlier(task: &TaskRecord, agent: &Agent) -> Result<bool> {
    let mut passed = true;
    for criterion in task.criteria.iter().filter(|criterion| criterion.check.is_some()) {
        let own = [&criterion.verdict, &criterion.evidence]
            .into_iter()
            .flatten()
            .find(|found| found.by == *agent && !found.stale);
        let message =
            format!("what was found with this key no longer stands for task {}", task.number);
        passed &= own
            .ok_or_else(|| {
                Error::new(Code::StaleDelivery, message, "Verify it again, with a new --key.")
            })?
            .status
            == Grade::Pass;
    }
    Ok(passed)
}

fn checks(task: &TaskRecord) -> impl Iterator<Item = (&str, &str)> {
    task.criteria.iter().filter_map(|criterion| Some((&*criterion.id, criterion.check.as_deref()?)))
}

fn describe(ending: Ending, duration: Duration) -> String {
    let seconds = duration.as_secs_f64();
    match ending {
        Ending::Exited(127) => format!("exited 127 (a command was not found) after {seconds:.1}s"),
        Ending::Exited(code) => format!("exited {code} after {seconds:.1}s"),
        Ending::Signalled => format!("was ended by a signal after {seconds:.1}s"),
        Ending::TimedOut => format!("timed out after {seconds:.1}s (see --timeout)"),
        Ending::Flooded => format!("was stopped after {seconds:.1}s for printing over a gigabyte"),
    }
}

fn time_limit(text: &str) -> Result<Duration> {
    let limit = Some(input::duration(text)?).filter(|limit| !limit.is_zero());
    limit.ok_or_else(|| {
        Error::invalid("no check can pass in no time", "Give a duration such as 90s or 30m.")
    })
}
