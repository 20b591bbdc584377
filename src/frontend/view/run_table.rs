//! The table that shows where each task of a run is.

use std::collections::BTreeMap;

use anstyle::Style;

use super::{
    style::{BAD, BOLD, BUSY, DIM, GOOD, PLAIN, WARN},
    summary::cost_cell,
    text::{Text, cell, header},
};
use crate::{
    domain::{
        Agent, State, Timestamp, criteria::left_to_review, short_duration, text::preview,
        usage::Usage,
    },
    engine::ops::task::{CriterionRecord, TaskRecord},
    fleet::run::Step,
};

/// With its heading and its totals, the table fits a terminal of 24 lines.
const MOST_ROWS: usize = 16;
const TITLE_COLUMNS: usize = 60;

pub struct Table(BTreeMap<u64, Row>);

#[derive(Default)]
struct Row {
    title: String,
    stage: Stage,
    agent: Option<Agent>,
    round: u32,
    usage: Usage,
    /// The times of its first and its latest step in this run.
    span: Option<(Timestamp, Timestamp)>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Stage {
    pub word: &'static str,
    pub style: Style,
    /// The lower it is, the sooner the task gets one of the rows.
    rank: u8,
}

const ACTIVE: u8 = 0;
const HELD_UP: u8 = 1;
const QUEUED: u8 = 2;
const FINISHED: u8 = 3;

impl Table {
    pub fn new<'a>(tasks: impl Iterator<Item = &'a TaskRecord>) -> Self {
        let mut table = Self(BTreeMap::new());
        tasks.for_each(|task| table.update(task));
        table
    }

    pub fn update(&mut self, task: &TaskRecord) {
        let (row, progress) = (self.0.entry(task.number).or_default(), &task.progress);
        row.title = preview(title(task), TITLE_COLUMNS);
        row.agent =
            progress.review.as_ref().map(|review| review.by.clone()).or(task.holder.clone());
        (row.stage, row.round, row.usage) = (Stage::of(task), progress.round, progress.usage);
    }

    pub fn note(&mut self, step: &Step) {
        let span = &mut self.0.entry(step.task).or_default().span;
        *span = Some((span.map_or(step.at, |(first, _)| first), step.at));
    }

    pub fn draw(&self, text: &mut Text) {
        let mut shown: Vec<_> = self.0.iter().collect();
        shown.sort_by_key(|(_, row)| row.stage.rank);
        shown.truncate(MOST_ROWS);
        shown.sort_by_key(|(number, _)| *number);
        let now = text.audience.now();
        let row = |(number, row): &(&u64, &Row)| {
            let time_ms = row.span.map(|(first, last)| {
                if row.stage.rank == FINISHED { last } else { now }.ms_since(first)
            });
            vec![
                cell(BOLD, number),
                cell(row.stage.style, row.stage.word),
                cell(PLAIN, row.agent.as_deref().unwrap_or_default()),
                cell(PLAIN, row.round),
                cell(
                    DIM,
                    time_ms.map(|ms| short_duration(ms.max(0) / 1000 * 1000)).unwrap_or_default(),
                ),
                cost_cell(&row.usage),
                cell(PLAIN, &row.title),
            ]
        };
        let titles = header(&["TASK", "STAGE", "AGENT", "ROUND", "TIME", "COST", "GOAL"]);
        text.line(" ");
        text.table(
            &[titles].into_iter().chain(shown.iter().map(row)).collect::<Vec<_>>(),
            |_, _| (),
        );
        let landed = self.0.values().filter(|row| row.stage.word == LANDED).count();
        let usage = self.0.values().fold(Usage::default(), |sum, row| sum.plus(row.usage));
        text.styled(
            DIM,
            format!(
                "{landed} of {} landed. Cost: {}. Ctrl-C keeps all work.",
                self.0.len(),
                usage.cost_in_words()
            ),
        );
    }
}

const LANDED: &str = "landed";

impl Stage {
    pub(super) fn of(task: &TaskRecord) -> Self {
        let awaits_review =
            || left_to_review(&CriterionRecord::gaps(&task.criteria).collect::<Vec<_>>()).is_some();
        let (word, style, rank) = match (task.state, &task.progress.obstacle) {
            (State::Applied | State::Completed, _) => (LANDED, GOOD, FINISHED),
            (State::Cancelled | State::Superseded, _) => (task.state.as_str(), DIM, FINISHED),
            (_, Some(obstacle)) => (obstacle.fact.reason.as_str(), WARN, HELD_UP),
            (State::Failed, _) => ("failed", BAD, HELD_UP),
            (State::Blocked, _) => ("asks", WARN, HELD_UP),
            (State::Waiting, _) => ("waiting", DIM, QUEUED),
            (State::Open, _) => ("open", PLAIN, QUEUED),
            (State::Claimed, _) => ("working", BUSY, ACTIVE),
            (State::Ready, _) if task.progress.review.is_some() => ("in review", BUSY, ACTIVE),
            (State::Ready, _)
                if awaits_review()
                    && task
                        .criteria
                        .iter()
                        .all(|it| it.failed_run.is_none() || it.passed_since) =>
            {
                ("to review", PLAIN, ACTIVE)
            }
            (State::Ready, _) => ("to land", BUSY, ACTIVE),
        };
        Self { word, style, rank }
    }
}

pub(super) fn title(task: &TaskRecord) -> &str {
    task.goal.trim().lines().next().unwrap_or_default()
}
