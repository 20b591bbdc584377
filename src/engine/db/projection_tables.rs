//! The projections' tables, in SQLite's dialect. They can be dropped, and rebuilt from the log.
//!
//! The tables have a version. Raise `NEWEST_VERSION` whenever a table or a column is added, or what
//! a row holds changes: the next write to a store with older tables then rebuilds them.

use super::interface::Value;
use crate::domain::{OfferedTo, Task, format};

pub const FIRST_VERSION: u64 = 1;
pub const NEWEST_VERSION: u64 = 3;
/// The version that added the tables `listings` and `copies`.
pub const PARTIES_VERSION: u64 = 3;

/// The version of the tables that a log of this format should have.
///
/// A format-1 log keeps the first version, because a batonlog that knows only format 1 may still
/// write to it.
pub fn version_for(log_format: u64) -> u64 {
    if log_format == format::FIRST { FIRST_VERSION } else { NEWEST_VERSION }
}

/// A column of `tasks`.
pub struct TaskColumn {
    pub name: &'static str,
    pub sql_type: &'static str,
    /// The version that added it. A column that is added later must allow nulls.
    pub since: u64,
    /// Its value, given the task and the task's JSON.
    pub value: for<'a> fn(&'a Task, &'a str) -> Value<'a>,
}

/// The only list of the columns of `tasks`. `record` holds the whole task, and the others are what
/// it is looked up by.
#[rustfmt::skip]
const TASK_COLUMNS: &[TaskColumn] = &[
    column(1, "number",      "INTEGER PRIMARY KEY",  |task, _| task.number.into()),
    column(1, "id",          "TEXT NOT NULL UNIQUE", |task, _| Value::Text(&task.id)),
    column(1, "state",       "TEXT NOT NULL",        |task, _| task.state.as_str().into()),
    column(1, "project",     "TEXT NOT NULL",        |task, _| Value::Text(&task.project)),
    column(1, "requester",   "TEXT NOT NULL",        |task, _| Value::Text(&task.requester)),
    column(1, "addressee",   "TEXT",                 |task, _| task.addressee.as_deref().into()),
    column(1, "archived",    "INTEGER NOT NULL",     |task, _| Value::Int(task.archived.into())),
    column(1, "priority",    "INTEGER NOT NULL",     |task, _| Value::Int(task.priority.into())),
    column(1, "offer",       "TEXT",                 |task, _| task.offered_to().map(offer_key).into()),
    column(1, "inbox",       "TEXT",                 |task, _| task.turn().map(|(agent, _)| &**agent).into()),
    column(1, "turn_seq",    "INTEGER NOT NULL",     |task, _| task.turn_seq.into()),
    column(1, "expires_at",  "INTEGER",              |task, _| task.lease().map(|it| it.expires_at).into()),
    column(1, "request_seq", "INTEGER NOT NULL",     |task, _| task.request_seq.into()),
    column(1, "kind",        "TEXT NOT NULL",        |task, _| task.kind.as_str().into()),
    column(1, "holder",      "TEXT",                 |task, _| task.holder().map(|it| &**it).into()),
    column(1, "last_seq",    "INTEGER NOT NULL",     |task, _| task.last_seq.into()),
    column(1, "record",      "TEXT NOT NULL",        |_, record| Value::Text(record)),
    column(2, "edited_seq",  "INTEGER",              |task, _| task.edited_seq.into()),
];

/// A projection's table.
pub struct Table {
    pub name: &'static str,
    /// Each column's name and type.
    pub columns: Vec<(&'static str, &'static str)>,
    /// The columns that identify a row.
    pub key: &'static [&'static str],
    /// An SQL expression for the event that a row comes from.
    pub origin: &'static str,
    /// The SQL that follows the columns in the table's definition.
    ending: &'static str,
}

pub fn task_columns(version: u64) -> impl Iterator<Item = &'static TaskColumn> {
    TASK_COLUMNS.iter().filter(move |column| column.since <= version)
}

/// The SQL for a column of `tasks`: its name, or `NULL` if this version of the table lacks it.
pub fn task_column_or_null(version: u64, name: &'static str) -> &'static str {
    if task_columns(version).any(|column| column.name == name) { name } else { "NULL" }
}

pub fn tables(version: u64) -> Vec<Table> {
    const SEQ: (&str, &str) = ("seq", "INTEGER NOT NULL");
    let table = |name, key, columns: &[_], ending| Table {
        name,
        columns: columns.to_vec(),
        key,
        origin: "seq",
        ending,
    };
    let of_tasks: Vec<_> = task_columns(version).map(|it| (it.name, it.sql_type)).collect();
    let mut tables = vec![
        Table { origin: "request_seq", ..table("tasks", &["number"], &of_tasks, ")") },
        Table {
            origin: "(SELECT request_seq FROM tasks WHERE number = task)",
            ..table(
                "needs",
                &["need", "task"],
                &[("need", "TEXT"), ("task", "INTEGER")],
                ", PRIMARY KEY (need, task)) WITHOUT ROWID",
            )
        },
        table(
            "entries",
            &["seq"],
            &[
                ("seq", "INTEGER PRIMARY KEY"),
                ("kind", "TEXT NOT NULL"),
                ("id", "TEXT NOT NULL"),
                ("chain", "TEXT"),
                ("status", "TEXT"),
            ],
            ", UNIQUE (kind, id))",
        ),
        table(
            "artifacts",
            &["id"],
            &[("id", "TEXT PRIMARY KEY"), ("sha256", "TEXT NOT NULL"), SEQ],
            ") WITHOUT ROWID",
        ),
        table(
            "unread",
            &["agent", "seq"],
            &[("agent", "TEXT"), ("seq", "INTEGER")],
            ", PRIMARY KEY (agent, seq)) WITHOUT ROWID",
        ),
        table(
            "keys",
            &["agent", "key"],
            &[("agent", "TEXT"), ("key", "TEXT"), SEQ],
            ", PRIMARY KEY (agent, key)) WITHOUT ROWID",
        ),
        table("redactions", &["target"], &[("target", "TEXT PRIMARY KEY"), SEQ], ") WITHOUT ROWID"),
    ];
    if version >= PARTIES_VERSION {
        tables.extend([
            Table {
                origin: "(SELECT request_seq FROM tasks WHERE number = task)",
                ..table(
                    "listings",
                    &["task", "list", "agent"],
                    &[
                        ("task", "INTEGER"),
                        ("list", "TEXT"),
                        ("agent", "TEXT"),
                        ("negated_priority", "INTEGER NOT NULL"),
                    ],
                    ", PRIMARY KEY (task, list, agent), \
                     UNIQUE (list, agent, negated_priority, task)) WITHOUT ROWID",
                )
            },
            table(
                "copies",
                &["agent", "seq"],
                &[("agent", "TEXT"), ("seq", "INTEGER")],
                ", PRIMARY KEY (agent, seq)) WITHOUT ROWID",
            ),
        ]);
    }
    tables
}

/// The statements that create the tables. `kind` is the SQL between `CREATE` and each table's name.
pub fn definitions(kind: &str, version: u64) -> String {
    let define = |Table { name, columns, ending, .. }: &Table| {
        let columns: Vec<_> = columns.iter().map(|(name, kind)| format!("{name} {kind}")).collect();
        format!("CREATE {kind} {name} ({}{ending};\n", columns.join(", "))
    };
    tables(version).iter().map(define).collect()
}

/// The value of the `offer` column for an open task. The special values cannot collide with an
/// agent's name, which is never empty and has no control character.
pub fn offer_key(offered_to: OfferedTo<'_>) -> &str {
    match offered_to {
        OfferedTo::Agent(agent) => agent,
        OfferedTo::Everyone => "*",
        OfferedTo::Anyone => "",
        OfferedTo::Queue => "\tqueue",
    }
}

const fn column(
    since: u64,
    name: &'static str,
    sql_type: &'static str,
    value: for<'a> fn(&'a Task, &'a str) -> Value<'a>,
) -> TaskColumn {
    TaskColumn { name, sql_type, since, value }
}
