//! Finding the events that match a filter, through the most selective index.

use super::{
    listings::{LISTED_TASKS, List},
    reader::Reader,
    sql::{self, Columns, Conditions, Page, texts},
};
use crate::domain::{Event, EventType, Filter, error::Result, limits, string_enum};

/// How many of an index's entries are sampled to estimate how selective it is.
const SAMPLE: u64 = 256;
/// The most entries of an inbox that is read whole for each page.
const SMALL_INBOX: u64 = 500;

string_enum! {
    /// The order of a list of events.
    Order("an order") {
        /// Oldest first.
        Asc = "asc",
        /// Newest first.
        Desc = "desc",
    }
}

pub struct EventQuery<'a> {
    pub filter: &'a Filter,
    /// Only events after this `seq`.
    pub after: u64,
    /// Only events before this `seq`.
    pub before: Option<u64>,
    /// Only the events whose task or message is now in the inbox of one of the filter's recipients.
    pub unsettled: bool,
    pub order: Order,
    pub limit: usize,
}

/// The values that a filter allows in one column, which has an index of its own.
struct Term<'a> {
    column: &'static str,
    values: Vec<&'a str>,
}

/// The part of the log to search.
#[derive(Clone, Copy)]
struct SeqRange {
    after: u64,
    before: u64,
    order: Order,
}

impl<'a> EventQuery<'a> {
    pub fn new(filter: &'a Filter, limit: usize) -> Self {
        Self { filter, after: 0, before: None, unsettled: false, order: Order::Asc, limit }
    }
}

impl Reader<'_> {
    pub fn events(&self, query: &EventQuery) -> Result<Page<Event>> {
        let (filter, terms) = (query.filter, terms_of(query.filter));
        let count = terms.iter().map(|term| term.values.len()).sum::<usize>();
        limits::check_count(
            "filter values",
            count + filter.exclude_from_agent.len(),
            limits::PAGE_MAX,
        )?;
        let has_small_inbox = query.unsettled && self.has_small_inbox(filter)?;
        let too_early =
            filter.since_created_at.map_or(Ok(0), |time| self.last_before(time.ms()))?;
        // A view of the past ends at its own head.
        let before = query.before.unwrap_or(u64::MAX).min(self.head.last.seq + 1);
        let range = SeqRange { after: query.after.max(too_early), before, order: query.order };
        // Select only the numbers first. A filter with several values makes the database sort its
        // matches, and sorting whole bodies would be slow.
        let numbers = |select: &str, conditions: Conditions| {
            let (clause, limit) = (conditions.clause(), query.limit + 1);
            let sql = format!("{select} {clause} ORDER BY seq {} LIMIT {limit}", query.order);
            sql::all(self.db, &sql, &conditions.params, |row| row.number(0))
        };
        let conditions = self.conditions_of(query, &terms, range, has_small_inbox);
        let index = match has_small_inbox {
            true => None,
            false => self.most_selective(&terms, range)?.map(Term::index),
        };
        let select = format!("SELECT seq FROM events {}", self.db.using_index(index.as_deref()));
        let mut seqs = numbers(&select, conditions)?;
        // An event's other recipients are in a table of their own. A second query keeps both on an
        // index, which an `OR` would not.
        if self.has_listings() && !filter.to_agent.is_empty() {
            let others: Vec<_> = terms.into_iter().filter(|it| it.column != "to_agent").collect();
            let mut conditions = self.conditions_of(query, &others, range, has_small_inbox);
            conditions.among("agent IN", texts(&filter.to_agent));
            seqs.extend(numbers(
                "SELECT DISTINCT seq FROM copies JOIN events USING (seq)",
                conditions,
            )?);
            seqs.sort_unstable();
            seqs.dedup();
            if query.order == Order::Desc {
                seqs.reverse();
            }
        }
        self.page_of_events(seqs, query.limit)
    }

    fn conditions_of<'a>(
        &self,
        query: &EventQuery<'a>,
        terms: &[Term<'a>],
        range: SeqRange,
        has_small_inbox: bool,
    ) -> Conditions<'a> {
        let (filter, mut conditions) = (query.filter, Conditions::default());
        terms.iter().for_each(|term| term.add_to(&mut conditions));
        conditions.among("from_agent NOT IN", texts(&filter.exclude_from_agent));
        conditions.compare("created_at >=", filter.since_created_at);
        range.add_to(&mut conditions);
        if query.unsettled {
            only_unsettled(filter, self.has_listings(), has_small_inbox, &mut conditions);
        }
        conditions
    }

    fn has_small_inbox(&self, filter: &Filter) -> Result<bool> {
        let mut conditions = Conditions::default();
        let agents = conditions.bind_all(texts(&filter.to_agent).chain(["*"]));
        let entries = inbox_entries("turn_seq", &agents, self.has_listings(), ["", ""]);
        let query = format!("{entries} LIMIT 1 OFFSET {SMALL_INBOX}");
        Ok(sql::one(self.db, &query, &conditions.params, |_| Ok(()))?.is_none())
    }

    /// The most selective term: one that has no more than `SAMPLE` matches in `range`, or else the
    /// one whose first `SAMPLE` matches are spread over the most events.
    fn most_selective<'t>(
        &self,
        terms: &'t [Term<'t>],
        range: SeqRange,
    ) -> Result<Option<&'t Term<'t>>> {
        let db_chooses_index = self.db.using_index(None).is_empty();
        if terms.len() < 2 || range.before <= range.after + SAMPLE || db_chooses_index {
            return Ok(terms.first());
        }
        let (mut best, mut furthest) = (None, 0);
        for term in terms {
            let mut conditions = Conditions::default();
            term.add_to(&mut conditions);
            range.add_to(&mut conditions);
            let end_of_sample = format!(
                "SELECT seq FROM events {} {} ORDER BY seq {} LIMIT 1 OFFSET {SAMPLE}",
                self.db.using_index(Some(&term.index())),
                conditions.clause(),
                range.order
            );
            let end = sql::one(self.db, &end_of_sample, &conditions.params, |row| row.number(0))?;
            let reach = match (end, range.order) {
                (None, _) => return Ok(Some(term)),
                (Some(seq), Order::Asc) => seq - range.after,
                (Some(seq), Order::Desc) => range.before - seq,
            };
            if reach > furthest {
                (best, furthest) = (Some(term), reach);
            }
        }
        Ok(best)
    }
}

impl<'a> Term<'a> {
    fn index(&self) -> String {
        format!("events_by_{}", self.column)
    }

    fn add_to(&self, conditions: &mut Conditions<'a>) {
        conditions.among(&format!("{} IN", self.column), self.values.iter().copied());
    }
}

impl SeqRange {
    fn add_to(self, conditions: &mut Conditions) {
        conditions.compare("seq >", Some(self.after));
        conditions.compare("seq <", Some(self.before));
    }
}

/// The filter's terms, starting with the columns that are usually the most selective.
fn terms_of(filter: &Filter) -> Vec<Term<'_>> {
    let everyone = (!filter.to_agent.is_empty()).then_some("*");
    let columns: [(_, Vec<_>); 8] = [
        ("correlation_id", texts(&filter.correlation_id).collect()),
        ("topic", texts(&filter.topic).collect()),
        ("to_agent", texts(&filter.to_agent).chain(everyone).collect()),
        ("from_agent", texts(&filter.from_agent).collect()),
        ("stream", texts(&filter.stream).collect()),
        ("type", texts(&filter.kind).collect()),
        ("status", filter.status.iter().map(|status| status.as_str()).collect()),
        ("room", texts(&filter.room).collect()),
    ];
    let given = columns.into_iter().filter(|(_, values)| !values.is_empty());
    given.map(|(column, values)| Term { column, values }).collect()
}

/// A small inbox is read whole, however long the log is. A large one would then be read again for every
/// page, so its recipients' events are read in order instead, and each is looked up in it.
fn only_unsettled<'a>(
    filter: &'a Filter,
    has_listings: bool,
    is_small: bool,
    conditions: &mut Conditions<'a>,
) {
    let agents = conditions.bind_all(texts(&filter.to_agent).chain(["*"]));
    // A task is reopened by a reply. A reader that filters replies out would miss that, so it gets
    // the task's request instead.
    let reads_replies =
        filter.kind.is_empty() || texts(&filter.kind).any(|kind| kind == EventType::REPLY);
    let event_seq = if reads_replies {
        "turn_seq"
    } else {
        "CASE WHEN state = 'open' THEN request_seq ELSE turn_seq END"
    };
    conditions.and(match is_small {
        true => format!("seq IN ({})", inbox_entries(event_seq, &agents, has_listings, ["", ""])),
        false => {
            let number = "(SELECT number FROM tasks WHERE id = events.correlation_id)";
            let of_task = format!("AND number = {number} AND {event_seq} = events.seq");
            let only = [&*of_task, "AND unread.seq = events.seq"];
            format!("EXISTS ({})", inbox_entries(event_seq, &agents, has_listings, only))
        }
    });
}

/// A query for the event behind each entry in the inboxes of `agents`. `only` has more conditions, on the
/// tasks and on the unread messages.
fn inbox_entries(event_seq: &str, agents: &str, has_listings: bool, only: [&str; 2]) -> String {
    let ([of_task, of_message], inbox) = (only, List::Inbox);
    let mut query = format!(
        "SELECT {event_seq} FROM tasks WHERE inbox IN ({agents}) {of_task} \
         UNION ALL SELECT seq FROM unread WHERE agent IN ({agents}) {of_message}"
    );
    if has_listings {
        query.push_str(&format!(
            " UNION ALL SELECT {event_seq} FROM {LISTED_TASKS} \
             WHERE list = '{inbox}' AND agent IN ({agents}) {of_task}"
        ));
    }
    query
}
