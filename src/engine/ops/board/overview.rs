//! Every task by its state, and every agent.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashSet},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    roster::{Member, Roster},
    snapshot::{Card, LogPosition, MOST_PROJECTS, Snapshot, word_cards},
    task_filter::{TaskFilter, Wanted},
};
use crate::{
    domain::{
        Agent, Moment, Name, State, WordStep,
        error::Result,
        glance::{Glanced, overdue_before},
        limits,
    },
    engine::{
        ops::operation::ReadOp,
        store::{Reader, TaskRow},
    },
};

/// The tasks in each state, those that are stuck first, and the agents.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Overview {
    /// The board as it was then.
    pub at: Option<Moment>,
    pub project: Option<Name>,
    /// Only tasks of which it is the requester, an addressee, the holder, a reviewer or the lander.
    pub agent: Option<Agent>,
    /// Only tasks that have each of these words, in any letter case, in their goal, definition of
    /// done or id, or as their number. `search` is quicker in a large log.
    pub text: Option<String>,
    /// Only the tasks that `task_list` finds with this `search`, and the one whose number or id it is.
    pub search: Option<String>,
    /// List the tasks of this state alone. The others are still counted.
    pub state: Option<State>,
    /// List the stuck tasks alone. The others are still counted.
    #[serde(default)]
    pub only_stuck: bool,
    /// Archived tasks too.
    #[serde(default)]
    pub archived: bool,
    /// The most tasks to list in each state, and as stuck.
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Board {
    pub position: LogPosition,
    /// How many tasks there are, whatever the filters.
    pub total: u64,
    /// The task whose number or id `search` is, whatever the other filters.
    pub named: Option<Card>,
    /// How many tasks would match too, but are archived.
    pub archived_count: usize,
    /// How many of the matching tasks are stuck. With `state`, only those in that state count.
    pub stuck_count: usize,
    /// The stuck tasks. Those that most need a person come first, and among those the longest
    /// stuck.
    pub stuck: Vec<Card>,
    /// One for each state.
    pub columns: Vec<Column>,
    /// Every project, whatever the filters, up to a thousand.
    pub projects: BTreeSet<String>,
    /// For an earlier moment, only the agents that held a task then.
    pub agents: Vec<Member>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Column {
    pub state: State,
    /// How many tasks match.
    pub count: usize,
    /// The stuck tasks and then the others. In each group, the most recently active come first.
    pub tasks: Vec<Card>,
}

/// A task that matches the filters. The derived order is the order of its column.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Match {
    is_moving: bool,
    last_seq: Reverse<u64>,
    number: u64,
}

/// Finds the stuck tasks, and reads as few of them whole as it can.
struct StuckFinder<'a> {
    snapshot: &'a Snapshot<'a>,
    /// A turn that began at or before this event is overdue.
    overdue_seq: u64,
    /// The tasks that name a listener in a role that a `TaskRow` does not have.
    naming_listeners: HashSet<u64>,
}

impl ReadOp for Overview {
    fn word_commands(board: &mut Board, word: WordStep) {
        let in_columns = board.columns.iter_mut().flat_map(|column| &mut column.tasks);
        word_cards(board.stuck.iter_mut().chain(in_columns).chain(&mut board.named), word);
    }

    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<Board> {
        let (snapshot, limit) = (Snapshot::new(store, self.at)?, limits::page(self.limit)?);
        let (filter, finder) = (self.filter(&snapshot.store)?, StuckFinder::new(&snapshot)?);
        let mut by_state: Vec<Vec<Match>> = State::ALL.iter().map(|_| Vec::new()).collect();
        let (mut total, mut archived_count) = (0, 0);
        let (mut projects, mut stuck, mut roster) =
            (BTreeSet::new(), Vec::new(), Roster::default());
        snapshot.store.scan_task_rows(filter.reads_requests(), |row| {
            let (number, state) = (row.number, row.glance.state);
            total += 1;
            if projects.len() < MOST_PROJECTS && !projects.contains(row.project) {
                projects.insert(row.project.to_owned());
            }
            roster.add(row);
            if !filter.admits(row)? {
                return Ok(());
            } else if row.glance.is_archived && !self.archived {
                archived_count += usize::from(self.lists(state));
                return Ok(());
            }
            let urgency = if self.lists(state) { finder.urgency(row)? } else { None };
            stuck.extend(urgency.map(|urgency| (urgency, number)));
            let last_seq = Reverse(row.glance.last_seq);
            by_state[state as usize].push(Match { is_moving: urgency.is_none(), last_seq, number });
            Ok(())
        })?;
        let columns = State::ALL.iter().zip(by_state).map(|(&state, mut matches)| {
            matches.sort_unstable();
            let listed =
                matches.iter().take(if self.lists(state) && !self.only_stuck { limit } else { 0 });
            Ok(Column {
                state,
                count: matches.len(),
                tasks: snapshot.cards(listed.map(|it| it.number))?,
            })
        });
        stuck.sort_unstable();
        Ok(Board {
            position: snapshot.position()?,
            total,
            named: snapshot.cards(filter.named.into_iter())?.pop(),
            archived_count,
            stuck_count: stuck.len(),
            stuck: snapshot.cards(stuck.iter().take(limit).map(|(_, number)| *number))?,
            columns: columns.collect::<Result<_>>()?,
            projects,
            agents: roster.members(&snapshot)?,
        })
    }
}

impl Overview {
    fn filter<'a>(&'a self, store: &'a Reader<'a>) -> Result<TaskFilter<'a>> {
        let (project, agent) = (self.project.as_ref(), self.agent.as_ref());
        TaskFilter::new(
            Wanted { project, agent, text: self.text.as_deref(), search: self.search.as_deref() },
            store,
        )
    }

    fn lists(&self, state: State) -> bool {
        self.state.is_none_or(|only| only == state)
    }
}

impl<'a> StuckFinder<'a> {
    fn new(snapshot: &'a Snapshot<'a>) -> Result<Self> {
        let (store, mut naming_listeners) = (&snapshot.store, HashSet::new());
        for listener in snapshot.listeners.iter().flatten() {
            naming_listeners.extend(store.tasks_also_naming(listener)?);
        }
        let overdue_seq = store.seq_before(Moment::Time(overdue_before(store.clock)))?;
        Ok(Self { snapshot, overdue_seq, naming_listeners })
    }

    /// A sort key that puts first the task that most needs a person, or `None` if it is not stuck.
    fn urgency(&self, row: &TaskRow) -> Result<Option<(usize, i64)>> {
        let is_neglected =
            || row.glance.turn_seq <= self.overdue_seq || !self.may_have_listener(row);
        let rank = match row.glance.verdict(self.snapshot.store.clock, is_neglected) {
            Glanced::Moving => None,
            Glanced::Stuck(rank) => Some(rank),
            Glanced::Undecided => self.snapshot.urgency(&row.task()?)?.map(|(rank, _)| rank),
        };
        // A claimed task has been stuck since its lease ended, and any other since its turn began.
        let since = row.glance.lease_end.map_or(row.glance.turn_seq as i64, |end| end.ms());
        Ok(rank.map(|rank| (rank, since)))
    }

    fn may_have_listener(&self, row: &TaskRow) -> bool {
        let is_party = |agent: &Agent| {
            **agent == *row.requester || row.addressee.is_none_or(|it| it == "*" || *it == **agent)
        };
        self.snapshot.listeners.as_ref().is_none_or(|all| all.iter().any(is_party))
            || self.naming_listeners.contains(&row.number)
    }
}
