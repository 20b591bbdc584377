//! Choosing the tasks that an overview lists.

use std::collections::HashSet;

use crate::{
    domain::{
        Agent, Name,
        error::Result,
        limits,
        search::{Query, words_of},
    },
    engine::store::{Reader, TaskRow},
};

/// Every id that batonlog makes begins so.
const ID_START: &str = "task_";
const RANDOM_DIGITS: usize = 8;

/// The fields of an `Overview` that choose tasks.
pub(super) struct Wanted<'a> {
    pub project: Option<&'a Name>,
    pub agent: Option<&'a Agent>,
    pub text: Option<&'a str>,
    pub search: Option<&'a str>,
}

pub(super) struct TaskFilter<'a> {
    wanted: Wanted<'a>,
    store: &'a Reader<'a>,
    /// The words of `text`, in lower case.
    words: Vec<String>,
    /// The tasks that `search` finds, if it was given.
    found: Option<HashSet<u64>>,
    /// The tasks that name the agent in a role that a `TaskRow` does not have.
    also_named: HashSet<u64>,
    /// The task whose number or id `search` is.
    pub(super) named: Option<u64>,
}

impl<'a> TaskFilter<'a> {
    pub(super) fn new(wanted: Wanted<'a>, store: &'a Reader<'a>) -> Result<Self> {
        let text = wanted.text.unwrap_or_default();
        let words: Vec<_> = text.split_whitespace().map(str::to_lowercase).collect();
        limits::check_count("words to look for", words.len(), limits::LIST_ITEMS)?;
        let search = wanted.search.map(str::trim).filter(|it| !it.is_empty());
        let named = search.map(|search| task_named(store, search)).transpose()?.flatten();
        let mut found = search.map(|search| found_by(store, search)).transpose()?;
        found.iter_mut().for_each(|found| found.extend(named));
        let also_named = wanted.agent.map(|agent| store.tasks_also_naming(agent));
        let also_named = also_named.transpose()?.unwrap_or_default();
        Ok(Self { wanted, store, words, found, also_named, named })
    }

    pub(super) fn reads_requests(&self) -> bool {
        !self.words.is_empty()
    }

    /// Whether the task passes every filter but those on its state and on being archived.
    pub(super) fn admits(&self, task: &TaskRow) -> Result<bool> {
        let parties = [Some(task.requester), task.addressee, task.holder];
        let is_party =
            |agent| parties.contains(&Some(agent)) || self.also_named.contains(&task.number);
        Ok(self.found.as_ref().is_none_or(|found| found.contains(&task.number))
            && self.wanted.project.is_none_or(|project| **project == *task.project)
            && self.wanted.agent.is_none_or(|agent| is_party(&**agent))
            && (self.words.is_empty() || self.has_words(task)?))
    }

    fn has_words(&self, row: &TaskRow) -> Result<bool> {
        let id = row.id.to_lowercase();
        let has_all = |text: &str| {
            let text = text.to_lowercase();
            let is_number = |word: &str| word.trim_start_matches('#').parse() == Ok(row.number);
            self.words
                .iter()
                .all(|word| text.contains(word) || is_number(word) || is_part_of_id(word, &id))
        };
        if row.request.is_some_and(|request| !has_all(request)) {
            return Ok(false);
        }
        // The body also has boilerplate that every task would match, so search the goal and the
        // definition of done alone. Their spans are in the task's record.
        let task = row.task()?;
        let mut text = self.store.task_text(&task);
        Ok(has_all(&[text.get(task.goal)?, text.get(task.done)?].join("\n")))
    }
}

fn task_named(store: &Reader, search: &str) -> Result<Option<u64>> {
    let task = match store.find_task(search) {
        Err(fault) if fault.is_fault() => return Err(fault),
        found => found.ok(),
    };
    // `find_task` would also take the first word of a goal, since an id is made from that.
    let is_meant =
        |id: &str| is_number(search) || search.contains(id) || is_start_of_id(search, id);
    Ok(task.filter(|task| is_meant(&task.id)).map(|task| task.number))
}

/// `#12` stands for that task alone, and `12` for those that mention it too.
fn found_by(store: &Reader, search: &str) -> Result<HashSet<u64>> {
    match words_of(search).next().is_none() || (search.starts_with('#') && is_number(search)) {
        true => Ok(HashSet::new()),
        false => store.tasks_matching(&Query::parse(search)?),
    }
}

fn is_number(search: &str) -> bool {
    search.trim_start_matches('#').parse::<u64>().is_ok()
}

/// An id ends in random digits, so a short word that occurs there says nothing.
fn is_part_of_id(word: &str, id: &str) -> bool {
    let is_chance = word.len() < RANDOM_DIGITS && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_start_of_id(word, id)
        || (!is_chance && id.strip_prefix(ID_START).unwrap_or(id).contains(word))
}

fn is_start_of_id(word: &str, id: &str) -> bool {
    id.starts_with(word) && !ID_START.starts_with(word)
}
