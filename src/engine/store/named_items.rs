//! The projection of named items, which are chains and saved results. The table `entries` holds the
//! latest event of each id that is in use.

use super::{
    reader::Reader,
    sql::{self, Columns, Conditions},
};
use crate::{
    domain::{
        Event, ItemId, ItemKind, NextStep, ResultStatus,
        error::{Code, Error, Result},
        phrase::phrase,
    },
    engine::db::Value,
};

pub struct ItemQuery<'a> {
    pub kind: ItemKind,
    pub chain: Option<&'a ItemId>,
    pub status: Option<ResultStatus>,
    /// Only items whose latest event is before this one.
    pub before: Option<u64>,
}

impl Reader<'_> {
    pub fn item(&self, kind: ItemKind, id: &ItemId) -> Result<Option<Event>> {
        let query = "SELECT seq FROM entries WHERE kind = ?1 AND id = ?2";
        let seq = sql::one(self.db, query, &[kind.as_str().into(), Value::Text(id)], |row| {
            row.number(0)
        })?;
        seq.map(|seq| self.event_at(seq)).transpose()
    }

    /// The latest event of the item that a caller names.
    pub fn find_item(&self, kind: ItemKind, id: &ItemId) -> Result<Event> {
        self.item(kind, id)?.ok_or_else(|| {
            let list = match kind {
                ItemKind::Chain => NextStep::ListChains,
                ItemKind::Result => NextStep::ListResults,
            };
            Error::new(
                Code::NotFound,
                format!("there is no {kind} '{id}'"),
                phrase!["See them with ", list, "."],
            )
        })
    }

    /// The `seq` of the latest event of each matching item, newest first, up to `limit`.
    pub fn items(&self, query: &ItemQuery, limit: usize) -> Result<Vec<u64>> {
        let mut conditions = Conditions::default();
        conditions.compare("kind =", Some(query.kind.as_str()));
        conditions.compare("chain =", query.chain.map(|id| &**id));
        conditions.compare("status =", query.status.map(ResultStatus::as_str));
        conditions.compare("seq <", query.before);
        let limit = conditions.bind(limit as u64);
        let sql = format!(
            "SELECT seq FROM entries {} ORDER BY seq DESC LIMIT {limit}",
            conditions.clause()
        );
        sql::all(self.db, &sql, &conditions.params, |row| row.number(0))
    }
}
