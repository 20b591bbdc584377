//! Reading a task's statements.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    domain::{
        error::Result,
        limits,
        signing::{checked::MOST_STATEMENTS, statement::StatementRecord},
    },
    engine::{ops::operation::ReadOp, store::Reader},
};

/// The statements of a task's request, edits, deliveries, verdicts and apply, signed or not.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadStatements {
    pub task: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Statements {
    /// Oldest first.
    pub statements: Vec<StatementRecord>,
}

impl ReadOp for ReadStatements {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<Statements> {
        let (mut statements, mut size_bytes) = (Vec::new(), 0);
        store.scan_statements(&store.find_task(&self.task)?.id, |bytes, event, detail| {
            size_bytes += bytes.len() + event.size_bytes();
            statements.push(StatementRecord::of(bytes, event, detail));
            limits::check_count("statements", statements.len(), MOST_STATEMENTS)?;
            limits::check_size("the text of the task's statements", size_bytes, limits::TEXTS_BYTES)
        })?;
        Ok(Statements { statements })
    }
}
