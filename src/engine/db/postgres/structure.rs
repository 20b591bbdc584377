//! Checking and mending the indexes and triggers of a log in PostgreSQL.

use super::{
    database::Postgres,
    schema::{self, LOG_INDEXES, ONLY_ERASE, PROJECTION_INDEXES, TRIGGERS},
};
use crate::{
    domain::error::{Code, Result},
    engine::db::{
        interface::{flaw_in_index, flaw_in_trigger},
        projection_tables,
    },
};

/// Each usable index of the log's tables: its name, its table, its columns, their order, and its condition.
const INDEXES: &str = "
SELECT relname, indrelid::regclass,
  string_agg(pg_get_indexdef(indexrelid, place, true), ', ' ORDER BY place),
  string_agg(pg_get_indexdef(indexrelid, place, true)
    || CASE indoption[place - 1] & 1 WHEN 1 THEN ' DESC' ELSE '' END, ', ' ORDER BY place),
  coalesce(pg_get_expr(indpred, indrelid), 'true')
FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid, generate_series(1, indnkeyatts) place
WHERE indrelid IN (OWN_TABLES) AND indisvalid AND indisready AND has_table_privilege(indrelid, 'SELECT')
  AND relam = (SELECT oid FROM pg_am WHERE amname = 'btree')
GROUP BY 1, 2, 5 ORDER BY 1";

/// Each trigger that fires: its table, its name, and its function's body.
const ENABLED_TRIGGERS: &str = "
SELECT tgrelid::regclass, tgname, prosrc FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid
WHERE tgrelid IN (to_regclass('events'), to_regclass('blobs')) AND tgenabled IN ('O', 'A')";

const BY_INDEX: &str = "SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = on;";
const BY_TABLE: &str = "SET LOCAL enable_seqscan = on; SET LOCAL enable_indexscan = off;";

pub fn definition_flaws(db: &Postgres) -> Result<Vec<String>> {
    let (indexes, triggers) =
        (rows::<5>(db, &of_own_tables(INDEXES))?, rows::<3>(db, ENABLED_TRIGGERS)?);
    let definitions = LOG_INDEXES.lines().chain(PROJECTION_INDEXES.lines());
    let missing = definitions
        .filter_map(|line| line.split_once(" ON ")?.0.rsplit(' ').next())
        .filter(|name| indexes.iter().all(|[found, ..]| found != name));
    let changed = TRIGGERS
        .iter()
        .filter(|[table, name, _]| {
            triggers.iter().all(|found| *found != [*table, *name, ONLY_ERASE])
        })
        .map(|[table, name, _]| flaw_in_trigger(&format!("{name} on {table}")));
    Ok(missing.map(flaw_in_index).chain(changed).collect())
}

/// Compares each index with its table, by the number of its entries and the sum of their hashes. The
/// extension amcheck would do more, but few roles may install it.
pub fn content_flaws(db: &Postgres) -> Result<Vec<String>> {
    let mut flaws = Vec::new();
    for [name, table, columns, order, condition] in rows(db, &of_own_tables(INDEXES))? {
        let sum = |order: &str| {
            format!(
                "SELECT count(*), sum(hashtext(entry::text)) \
                 FROM (SELECT {columns} FROM {table} WHERE {condition} {order}) entry;"
            )
        };
        let (of_index, of_table) = (sum(&format!("ORDER BY {order}")), sum(""));
        // Rolling back restores the settings, and lets the transaction go on after an error.
        let sums = rows::<2>(
            db,
            &format!(
                "SAVEPOINT sums; SET LOCAL enable_sort = off; SET LOCAL enable_bitmapscan = off; \
                 {BY_INDEX}{of_index}{BY_TABLE}{of_table}"
            ),
        );
        db.connection.borrow_mut().failure = None;
        let restored = db.script("ROLLBACK TO sums; RELEASE sums");
        match sums {
            Ok(sums) if sums.first() == sums.last() => {}
            Err(fault) if fault.code != Code::Damaged => return Err(fault),
            _ => flaws.push(format!("the index {name} does not match its table")),
        }
        restored?;
    }
    Ok(flaws)
}

pub fn mend(db: &Postgres) -> Result<()> {
    let tables = "SELECT DISTINCT indrelid::regclass FROM pg_index WHERE indrelid IN (OWN_TABLES)";
    let reindex: String = rows(db, &of_own_tables(tables))?
        .iter()
        .map(|[table]| format!("REINDEX TABLE {table};"))
        .collect();
    db.script(&[&reindex, LOG_INDEXES, PROJECTION_INDEXES, &schema::guards()].concat())
}

/// Puts the log's tables in place of `OWN_TABLES`. The schema may hold another program's too.
fn of_own_tables(query: &str) -> String {
    let projections = projection_tables::tables(projection_tables::NEWEST_VERSION);
    let names = projections.iter().map(|table| table.name).chain(["events", "blobs", "tokens"]);
    let tables: Vec<_> = names.map(|name| format!("to_regclass('{name}')")).collect();
    query.replace("OWN_TABLES", &tables.join(", "))
}

fn rows<const COLUMNS: usize>(db: &Postgres, script: &str) -> Result<Vec<[String; COLUMNS]>> {
    let rows = db.connection.borrow_mut().script_rows(script)?;
    let texts = |row: &tokio_postgres::SimpleQueryRow| {
        std::array::from_fn(|column| row.get(column).unwrap_or_default().to_owned())
    };
    Ok(rows.iter().map(texts).collect())
}
