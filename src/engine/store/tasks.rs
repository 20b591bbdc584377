//! The task projection: one row for each task, with columns for what it is looked up by.

use std::ops::ControlFlow;

use super::{
    listings::{LISTED_TASKS, List, MOST_URGENT_FIRST},
    reader::Reader,
    sql::{self, Columns, Conditions},
};
use crate::{
    domain::{
        Agent, Kind, Name, NextStep, OfferedTo, State, Task, TaskId, TaskNumbers, Timestamp,
        error::{Code, Error, Result},
        excerpt, handoff_text, parse_versioned,
        phrase::{option, phrase},
        tags::Grouping,
    },
    engine::db::{
        Row, Value,
        projection_tables::{offer_key, task_column_or_null},
    },
};

const MOST_CANDIDATES: usize = 10;

#[derive(Clone, Copy, Default)]
pub struct TaskQuery<'a> {
    pub states: &'a [State],
    pub project: Option<&'a Name>,
    pub requesters: &'a [Agent],
    pub addressee: Option<&'a Agent>,
    pub with_archived: bool,
    /// Only tasks with a lower number.
    pub before: Option<u64>,
    /// Only tasks with a higher number, and then oldest first.
    pub after: Option<u64>,
    pub kind: Option<Kind>,
    /// Only tasks that have all of these.
    pub tags: &'a [Name],
    pub plan: Option<&'a Name>,
    /// Only these tasks, if any are listed.
    pub numbers: &'a [u64],
    /// Only tasks that have had an event after this one.
    pub active_after: Option<u64>,
}

impl TaskQuery<'_> {
    /// The conditions that `scan_tasks` applies in SQL, for a task that was replayed to an earlier
    /// moment and so has no row.
    fn matches(&self, task: &Task) -> bool {
        let Self {
            states,
            project,
            requesters,
            addressee,
            with_archived,
            kind,
            active_after,
            tags: _,
            plan: _,
            before: _,
            after: _,
            numbers: _,
        } = *self;
        (states.is_empty() || states.contains(&task.state))
            && project.is_none_or(|project| *project == task.project)
            && (requesters.is_empty() || requesters.contains(&task.requester))
            && addressee.is_none_or(|agent| task.addressees().any(|it| it == agent))
            && (with_archived || !task.archived)
            && kind.is_none_or(|kind| kind == task.kind)
            && active_after.is_none_or(|seq| task.last_seq > seq)
    }
}

/// Conditions on open or ready tasks. An empty list sets no condition.
#[derive(Default)]
pub struct OfferQuery<'a> {
    pub projects: &'a [Name],
    pub requesters: &'a [Agent],
    pub except: &'a [u64],
    pub among: Option<&'a TaskNumbers>,
}

impl<'a> OfferQuery<'a> {
    fn conditions(&self) -> Conditions<'a> {
        let mut conditions = Conditions::default();
        conditions.among("requester IN", sql::texts(self.requesters));
        conditions.among("project IN", sql::texts(self.projects));
        // There can be more of these than a statement may have parameters.
        if !self.except.is_empty() {
            let numbers: Vec<_> = self.except.iter().map(u64::to_string).collect();
            conditions.and(format!("number NOT IN ({})", numbers.join(",")));
        }
        self.among.into_iter().for_each(|numbers| conditions.and(in_ranges(numbers.ranges())));
        conditions
    }
}

/// A condition on a task's number. It is a balanced tree, because SQLite limits the depth of one.
fn in_ranges(ranges: &[[u64; 2]]) -> String {
    match ranges {
        [] => "1 = 0".to_owned(),
        [[first, last]] => format!("(number BETWEEN {first} AND {last})"),
        _ => {
            let (low, high) = ranges.split_at(ranges.len() / 2);
            format!("({} OR {})", in_ranges(low), in_ranges(high))
        }
    }
}

impl Reader<'_> {
    /// The task that a caller names by number, id, unique prefix of its id, or pasted line.
    pub fn find_task(&self, name: &str) -> Result<Task> {
        let pasted = handoff_text::task_in(name);
        let name = pasted.as_deref().unwrap_or(name).trim();
        let digits = name.strip_prefix('#').unwrap_or(name);
        let number = if digits.starts_with('+') { None } else { digits.parse().ok() };
        // A number wins over an id that is all digits, so that printed commands stay right.
        let mut task = match number {
            Some(number) if pasted.is_none() => self.task_numbered(number)?,
            _ => None,
        };
        if task.is_none() {
            task = self.task_with_id(&TaskId::trusted(name))?;
        }
        let mut found = Vec::from_iter(task);
        for prefix in [name.to_owned(), format!("task_{name}")] {
            if found.is_empty() && number.is_none() && !name.is_empty() {
                found = self.tasks_starting(&prefix)?;
            }
        }
        match found.len() {
            0 => Err(Error::new(
                Code::NotFound,
                format!("there is no task {} in this log", excerpt(name)),
                phrase![
                    "Check ",
                    option("store"),
                    ", and see the tasks with ",
                    NextStep::ListTasks,
                    "."
                ],
            )),
            1 => Ok(found.remove(0)),
            _ => Err(ambiguous(name, &found)),
        }
    }

    pub fn task_numbered(&self, number: u64) -> Result<Option<Task>> {
        let query = "SELECT record FROM tasks WHERE number = ?1";
        self.one_task(query, number.into(), |task| task.number == number)
    }

    /// A task that an event or another task points to.
    pub fn task(&self, number: u64) -> Result<Task> {
        self.task_numbered(number)?
            .ok_or_else(|| Error::damaged(format!("task {number} is missing")))
    }

    pub fn task_with_id(&self, id: &TaskId) -> Result<Option<Task>> {
        self.one_task("SELECT record FROM tasks WHERE id = ?1", Value::Text(id), |task| {
            task.id == *id
        })
    }

    pub fn next_task_number(&self) -> Result<u64> {
        let last = sql::one(
            self.db,
            "SELECT number FROM tasks ORDER BY number DESC LIMIT 1",
            &[],
            |row| row.number(0),
        );
        Ok(last?.unwrap_or(0) + 1)
    }

    /// Calls `each` with the matching tasks until it breaks. They come newest first, or oldest
    /// first if `query.after` is set.
    pub fn scan_tasks(
        &self,
        query: &TaskQuery,
        mut each: impl FnMut(Task) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let quoted_tags: Vec<_> =
            query.tags.iter().map(|tag| serde_json::json!(tag).to_string()).collect();
        let mut conditions = Conditions::default();
        conditions.among("state IN", query.states.iter().map(|state| state.as_str()));
        conditions.compare("project =", query.project.map(|project| &**project));
        conditions.among("requester IN", sql::texts(query.requesters));
        if let Some(agent) = query.addressee {
            let place = conditions.bind(&**agent);
            conditions.and(match self.has_listings() {
                true => format!("(addressee = {place} OR {})", List::Addressed.holds_task(&place)),
                false => format!("addressee = {place}"),
            });
        }
        // These only narrow the search. `is_grouped` decides.
        let edited_seq = task_column_or_null(self.head.projection_version, "edited_seq");
        for tag in &quoted_tags {
            let place = conditions.bind(&**tag);
            conditions.and(format!("({edited_seq} IS NOT NULL OR \
                 (SELECT replace(detail, {place}, '') <> detail FROM events WHERE seq = request_seq))"));
        }
        if let Some(plan) = query.plan {
            let place = conditions.bind(&**plan);
            let requests = format!(
                "SELECT correlation_id FROM events WHERE topic = {place} AND effect = 'requested'"
            );
            conditions.and(format!("id IN ({requests})"));
        }
        conditions.compare("archived =", (!query.with_archived).then_some(0_u64));
        conditions.compare("kind =", query.kind.map(Kind::as_str));
        conditions.compare("last_seq >", query.active_after);
        if self.is_past {
            // A task that has changed since may have matched then, whatever its row says now.
            let then = conditions.bind(self.head.last.seq);
            conditions.or(format!("last_seq > {then}"));
            conditions.and(format!("request_seq <= {then}"));
        }
        conditions.compare("number <", query.before);
        conditions.compare("number >", query.after);
        conditions.among("number IN", query.numbers.iter().copied());
        let order = if query.after.is_some() { "ASC" } else { "DESC" };
        let sql =
            format!("SELECT record FROM tasks {} ORDER BY number {order}", conditions.clause());
        self.db.scan(&sql, &conditions.params, &mut |row| match self.as_it_was(read_task(row)?)? {
            Some(task)
                if (!self.is_past || query.matches(&task)) && self.is_grouped(&task, query)? =>
            {
                each(task)
            }
            _ => Ok(ControlFlow::Continue(())),
        })
    }

    /// Calls `each` with the ready tasks that match until it breaks: those that have a landing if
    /// `with_landing` is set, and otherwise the others. The most urgent come first.
    pub fn scan_ready(
        &self,
        query: &OfferQuery,
        with_landing: bool,
        mut each: impl FnMut(Task) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let (mut conditions, not) = (query.conditions(), if with_landing { "" } else { "NOT" });
        conditions.and(format!(r#"state = 'ready' AND record {not} LIKE '%"landing":{{%'"#));
        let sql = format!(
            "SELECT record FROM tasks {} {} ORDER BY priority DESC, number",
            self.db.using_index(Some("tasks_by_state")),
            conditions.clause()
        );
        self.db.scan(&sql, &conditions.params, &mut |row| each(read_task(row)?))
    }

    /// The open task that `agent` should take: highest priority, then lowest number.
    pub fn next_offer(&self, agent: &Agent, query: &OfferQuery) -> Result<Option<Task>> {
        let mut best = Vec::new();
        for offer in OfferedTo::open_to(agent) {
            best.extend(self.first_offer(offer, Some(agent), query)?);
        }
        if self.has_listings() {
            let mut conditions = query.conditions();
            conditions.compare("list =", Some(List::Offered.as_str()));
            conditions.compare("agent =", Some(&**agent));
            let sql = format!(
                "SELECT record FROM {LISTED_TASKS} {} ORDER BY {MOST_URGENT_FIRST} LIMIT 1",
                conditions.clause()
            );
            best.extend(sql::one(self.db, &sql, &conditions.params, read_task)?);
        }
        Ok(best.into_iter().min_by_key(Task::rank))
    }

    pub fn next_queue_offer(&self, query: &OfferQuery) -> Result<Option<Task>> {
        self.first_offer(OfferedTo::Queue, None, query)
    }

    /// The oldest pending queue entry, of one project or of any.
    pub fn next_in_queue(&self, project: Option<&Name>) -> Result<Option<Task>> {
        let (index, rest) = match project {
            // This repeats the condition of the partial index, or the database would not use it.
            Some(_) => (
                "tasks_in_queue",
                "kind = 'queue_entry' AND state = 'open' AND project = ?1 ORDER BY number",
            ),
            None => ("tasks_on_offer", "offer = ?1 ORDER BY priority DESC, number"),
        };
        let sql = format!(
            "SELECT record FROM tasks {} WHERE {rest} LIMIT 1",
            self.db.using_index(Some(index))
        );
        sql::one(
            self.db,
            &sql,
            &[project.map_or(offer_key(OfferedTo::Queue), |project| project).into()],
            read_task,
        )
    }

    /// The tasks in the inbox of `agent` whose turn began after the event `after`. First come the
    /// tasks that wait for the agent, by rank, and then the tasks that it holds. `limit` applies
    /// separately to those that wait for it by name, to broadcasts, and to those that it holds.
    pub fn inbox(&self, agent: &Agent, after: u64, limit: usize) -> Result<Vec<Task>> {
        let params = [Value::Text(agent), after.into(), (limit as u64).into()];
        let select = |condition: &str| {
            let sql = format!(
                "SELECT record FROM tasks {} WHERE {condition} AND turn_seq > ?2 \
                 ORDER BY priority DESC, number LIMIT ?3",
                self.db.using_index(Some("tasks_in_inbox"))
            );
            sql::all(self.db, &sql, &params, read_task)
        };
        let mut tasks = select("inbox = ?1 AND state <> 'claimed'")?;
        let broadcast = offer_key(OfferedTo::Everyone);
        tasks.extend(select(&format!(
            "inbox = '{broadcast}' AND {}",
            self.broadcast_reaches("?1")
        ))?);
        if self.has_listings() {
            let sql = format!(
                "SELECT record FROM {LISTED_TASKS} \
                 WHERE list = '{}' AND agent = ?1 AND turn_seq > ?2 \
                 ORDER BY {MOST_URGENT_FIRST} LIMIT ?3",
                List::Inbox
            );
            tasks.extend(sql::all(self.db, &sql, &params, read_task)?);
        }
        tasks.sort_by_key(Task::rank);
        if tasks.len() < limit {
            tasks.extend(select("inbox = ?1 AND state = 'claimed'")?);
        }
        Ok(tasks)
    }

    /// The tasks whose leases may have expired, or may need correcting because the clock stepped
    /// back.
    pub fn leases_to_check(&self) -> Result<Vec<Task>> {
        // While the machine's clock is behind the log, a lease can run out before its stated time.
        let horizon = if self.clock.behind_ms > 0 { i64::MAX } else { self.clock.now.ms() };
        let query = "SELECT record FROM tasks WHERE expires_at <= ?1 ORDER BY expires_at, number";
        sql::all(self.db, query, &[Value::Int(horizon)], read_task)
    }

    pub fn next_deadline(&self) -> Result<Option<Timestamp>> {
        let query =
            "SELECT expires_at FROM tasks WHERE expires_at IS NOT NULL ORDER BY expires_at LIMIT 1";
        sql::one(self.db, query, &[], |row| row.time(0))
    }

    /// Whether the task has the tags and the plan that `query` asks for.
    fn is_grouped(&self, task: &Task, query: &TaskQuery) -> Result<bool> {
        if query.tags.is_empty() && query.plan.is_none() {
            return Ok(true);
        }
        let Grouping { tags, plan } = self.task_text(task).grouping(task)?;
        Ok(query.tags.iter().all(|tag| tags.contains(tag))
            && query.plan.is_none_or(|wanted| plan.as_ref() == Some(wanted)))
    }

    fn one_task(
        &self,
        query: &str,
        key: Value,
        has_key: impl Fn(&Task) -> bool,
    ) -> Result<Option<Task>> {
        let last = self
            .last_task
            .as_ref()
            .and_then(|last| last.borrow().as_ref().filter(|it| has_key(it)).cloned());
        let found = match last {
            None => sql::one(self.db, query, &[key], read_task)?
                .inspect(|task| self.remember_task(Some(task))),
            last => last,
        };
        found.map_or(Ok(None), |task| self.as_it_was(task))
    }

    fn first_offer(
        &self,
        offer: OfferedTo,
        taker: Option<&Agent>,
        query: &OfferQuery,
    ) -> Result<Option<Task>> {
        let mut conditions = query.conditions();
        conditions.compare("offer =", Some(offer_key(offer)));
        if let (OfferedTo::Everyone, Some(taker)) = (offer, taker) {
            let place = conditions.bind(&**taker);
            conditions.and(self.broadcast_reaches(&place));
        }
        let (index, clause) = (self.db.using_index(Some("tasks_on_offer")), conditions.clause());
        let sql = format!(
            "SELECT record FROM tasks {index} {clause} ORDER BY priority DESC, number LIMIT 1"
        );
        sql::one(self.db, &sql, &conditions.params, read_task)
    }

    /// An SQL condition on `tasks`: a broadcast is offered to the agent that `place` stands for. It
    /// is not offered to its requester, nor to its only reviewer.
    fn broadcast_reaches(&self, place: &str) -> String {
        match self.has_listings() {
            true => format!("requester <> {place} AND NOT {}", List::Barred.holds_task(place)),
            false => format!("requester <> {place}"),
        }
    }

    fn tasks_starting(&self, prefix: &str) -> Result<Vec<Task>> {
        let end = format!("{prefix}{}", char::MAX);
        let query = "SELECT record FROM tasks WHERE id >= ?1 AND id < ?2 ORDER BY id LIMIT ?3";
        sql::all(
            self.db,
            query,
            &[prefix.into(), Value::Text(&end), (MOST_CANDIDATES as u64 + 1).into()],
            read_task,
        )
    }
}

fn read_task(row: &dyn Row) -> Result<Task> {
    parse_record(row.text(0)?)
}

pub(super) fn parse_record(record: &str) -> Result<Task> {
    parse_versioned(
        record.as_bytes(),
        || "a task".to_owned(),
        |cause| Error::damaged(format!("a task cannot be read: {cause}")),
    )
}

fn ambiguous(name: &str, found: &[Task]) -> Error {
    let shown = &found[..found.len().min(MOST_CANDIDATES)];
    let list: Vec<_> =
        shown.iter().map(|task| format!("{} (number {})", task.id, task.number)).collect();
    let more = if found.len() > shown.len() { " and more" } else { "" };
    let message = format!("{} could be {}{more}", excerpt(name), list.join(", "));
    Error::new(Code::Ambiguous, message, "Name the task by its number or its whole id.")
        .with("candidates", shown.iter().map(|task| &task.id).collect::<Vec<_>>())
}
