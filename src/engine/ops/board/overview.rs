//! Every task by its state, and every agent.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashSet},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::snapshot::{Card, LogPosition, Snapshot};
use crate::{
    domain::{
        Agent, Moment, Name, State, Timestamp, WordStep, error::Result, limits, may_be_stuck,
    },
    engine::{
        ops::operation::ReadOp,
        store::{Reader, TaskRow},
    },
};

const MOST_PROJECTS: usize = 1000;
const MOST_HELD: usize = 20;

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
    /// done or id, or as their number.
    pub text: Option<String>,
    /// List the tasks of this state alone. The others are still counted.
    pub state: Option<State>,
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
    /// How many of the matching tasks are stuck.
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

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Member {
    pub name: Agent,
    /// Null at an earlier moment, since the log does not record it.
    pub listening: Option<bool>,
    pub last_seen_at: Option<Timestamp>,
    /// How many tasks it has claimed and not yet delivered.
    pub holds: usize,
    /// The numbers of the newest twenty of those tasks.
    pub holding: Vec<u64>,
}

/// A task that matches the filters. The derived order is the order of its column.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Match {
    is_moving: bool,
    last_seq: Reverse<u64>,
    number: u64,
}

impl ReadOp for Overview {
    fn word_commands(board: &mut Board, word: WordStep) {
        let in_columns = board.columns.iter_mut().flat_map(|column| &mut column.tasks);
        for card in board.stuck.iter_mut().chain(in_columns) {
            card.diagnosis.finish(&|_, step| word(None, step));
        }
    }

    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<Board> {
        let (snapshot, limit, words) =
            (Snapshot::new(store, self.at)?, limits::page(self.limit)?, self.words()?);
        let mut by_state: Vec<Vec<Match>> = State::ALL.iter().map(|_| Vec::new()).collect();
        let (mut total, mut projects, mut stuck) = (0, BTreeSet::new(), Vec::new());
        let mut held = BTreeMap::<Agent, Vec<u64>>::new();
        let also_named = self.agent.as_ref().map(|agent| store.tasks_also_naming(agent));
        let also_named = also_named.transpose()?.unwrap_or_default();
        snapshot.store.scan_task_rows(!words.is_empty(), |row| {
            let TaskRow { number, state, project, .. } = *row;
            total += 1;
            if projects.len() < MOST_PROJECTS && !projects.contains(project) {
                projects.insert(project.to_owned());
            }
            if let (State::Claimed | State::Blocked, Some(holder)) = (state, row.holder) {
                held.entry(Agent::trusted(holder)).or_default().push(number);
            }
            if self.passes_filters(row, &also_named) && has_words(store, row, &words)? {
                let is_examined = self.lists(state) && may_be_stuck(row.kind, state);
                let rank = if is_examined { snapshot.urgency(&row.task()?)? } else { None };
                stuck.extend(rank.map(|rank| (rank, number)));
                let last_seq = Reverse(row.last_seq);
                by_state[state as usize].push(Match {
                    is_moving: rank.is_none(),
                    last_seq,
                    number,
                });
            }
            Ok(())
        })?;
        let columns = State::ALL.iter().zip(by_state).map(|(&state, mut matches)| {
            matches.sort_unstable();
            let listed = matches.iter().take(if self.lists(state) { limit } else { 0 });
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
            stuck_count: stuck.len(),
            stuck: snapshot.cards(stuck.iter().take(limit).map(|(_, number)| *number))?,
            columns: columns.collect::<Result<_>>()?,
            projects,
            agents: members(&snapshot, held)?,
        })
    }
}

impl Overview {
    fn words(&self) -> Result<Vec<String>> {
        let text = self.text.as_deref().unwrap_or_default();
        let words: Vec<_> = text.split_whitespace().map(str::to_lowercase).collect();
        limits::check_count("words to look for", words.len(), limits::LIST_ITEMS).map(|()| words)
    }

    /// `also_named` are the tasks that name the agent in a role that a `TaskRow` does not have.
    fn passes_filters(&self, task: &TaskRow, also_named: &HashSet<u64>) -> bool {
        let parties = [Some(task.requester), task.addressee, task.holder];
        (self.archived || !task.archived)
            && self.project.as_deref().is_none_or(|project| project == task.project)
            && self.agent.as_deref().is_none_or(|agent| {
                parties.contains(&Some(agent)) || also_named.contains(&task.number)
            })
    }

    fn lists(&self, state: State) -> bool {
        self.state.is_none_or(|only| only == state)
    }
}

fn has_words(store: &Reader, row: &TaskRow, words: &[String]) -> Result<bool> {
    let has_all = |text: &str| {
        let text = format!("{}\n{text}", row.id).to_lowercase();
        let is_number = |word: &str| word.trim_start_matches('#').parse() == Ok(row.number);
        words.iter().all(|word| text.contains(word) || is_number(word))
    };
    if words.is_empty() || row.request.is_some_and(|request| !has_all(request)) {
        return Ok(words.is_empty());
    }
    // The body also has boilerplate that every task would match, so search the goal and the
    // definition of done alone. Their spans are in the task's record.
    let task = row.task()?;
    let mut text = store.task_text(&task);
    Ok(has_all(&[text.get(task.goal)?, text.get(task.done)?].join("\n")))
}

fn members(snapshot: &Snapshot, mut held: BTreeMap<Agent, Vec<u64>>) -> Result<Vec<Member>> {
    let known: Vec<_> = match snapshot.listeners {
        Some(_) => {
            let agents = snapshot.store.agents()?.into_iter();
            agents.map(|it| (it.agent, Some(it.listening), Some(it.seen_at))).collect()
        }
        None => held.keys().map(|name| (name.clone(), None, None)).collect(),
    };
    let members = known.into_iter().map(|(name, listening, last_seen_at)| {
        let numbers = held.remove(&name).unwrap_or_default();
        let holding = numbers.iter().copied().take(MOST_HELD).collect();
        Member { name, listening, last_seen_at, holds: numbers.len(), holding }
    });
    Ok(members.collect())
}
