//! Claiming, renewing and delivering tasks for a headless agent. The agent itself only edits files
//! and ends with a summary.

mod answer;
mod attempt;
mod bases;
mod budgets;
mod changes;
mod claim_writer;
mod duty;
mod launcher;
mod lease_renewer;
mod passed_over;
mod pauses;
mod pool;
mod preflight;
mod prompt;
mod report;
mod single;
mod task_spec;
mod work_duty;
mod worktree;

pub(super) use self::{
    answer::OUTPUT, bases::Bases, changes::AgentChanges, claim_writer::ClaimWriter,
    launcher::RunRequest, prompt::Prompt,
};
pub use self::{
    budgets::{Budgets, require_cost},
    duty::Duty,
    launcher::Launcher,
    pool::{JobOrder, Pool},
    preflight::{agent_for, check_lease, check_requesters, check_runner_fits},
    report::{Ended, LaunchReport, RunRecord},
    task_spec::{TaskFile, TaskSpec},
    work_duty::WorkDuty,
    worktree::Worktrees,
};
