//! Checking a task's statements: each against its signature and its text, and all against each other.

use std::collections::HashSet;

use super::{
    signature,
    signers::Signers,
    statement::{Chain, Statement, StatementKind, StatementRecord, VERSION},
};
use crate::domain::{hash, span::Span};

/// The most statements that a task may have, if they are to be read together.
pub const MOST_STATEMENTS: usize = 10_000;

/// A statement that is whole, and in its place.
pub struct Checked {
    /// What messages call it.
    pub name: String,
    pub statement: Statement,
    /// `None` if it was redacted.
    body: Option<String>,
    pub seq: u64,
    /// Why its signer's key does not vouch for it, as words that go on from "it".
    pub doubt: Option<String>,
}

impl Checked {
    /// `records` are named, and in order. With no `signers`, any key counts.
    pub fn all(
        records: Vec<(String, StatementRecord)>,
        signers: Option<&Signers>,
    ) -> Result<Vec<Self>, String> {
        let digests: HashSet<_> =
            records.iter().map(|(_, it)| hash::sha256(it.statement.as_bytes())).collect();
        let each = records.iter().map(|(name, record)| {
            Self::one(name, record, signers).map_err(|why| format!("{name} {why}"))
        });
        let all: Vec<_> = each.collect::<Result<_, _>>()?;
        let Some(first) = all.first() else { return Err("there is no statement".to_owned()) };
        for Self { name, statement, .. } in &all {
            let Statement { log, task, facts, .. } = statement;
            if *log != first.statement.log {
                return Err(format!("{name} is from another log than {}", first.name));
            } else if *task != first.statement.task {
                return Err(format!("{name} is about another task than {}", first.name));
            } else if facts.verdicts.iter().flatten().any(|verdict| !digests.contains(verdict)) {
                return Err(format!("{name} names a verdict that is missing or was changed"));
            }
        }
        let (mut chain, mut is_closed) = (Chain::default(), false);
        for (Self { name, statement, .. }, (_, record)) in all.iter().zip(&records) {
            let Statement { kind, previous, answers, facts, .. } = statement;
            if previous.as_ref().is_some_and(|previous| !digests.contains(previous)) {
                return Err(format!("the statement before {name} is missing or was changed"));
            } else if *previous != chain.previous
                || is_closed
                || previous.is_none() != (*kind == StatementKind::Request)
            {
                return Err(format!("{name} is out of order"));
            } else if answers.as_ref() != chain.answered_by(*kind) {
                return Err(format!(
                    "{name} answers another statement than the one that it follows from"
                ));
            } else if facts.verdicts != chain.verdicts_for(*kind) {
                return Err(format!("{name} does not name every verdict on its delivery"));
            }
            chain.add(*kind, &record.statement);
            is_closed = kind.closes();
        }
        Ok(all)
    }

    /// `None` if it was redacted.
    pub fn text(&self, span: Span) -> Option<String> {
        self.body.as_deref().map(|body| span.of(body).to_owned())
    }

    pub fn note(&self) -> Option<String> {
        self.body.clone()
    }

    /// A sentence that says what is doubtful about it, if anything is.
    pub fn fault(&self) -> Option<String> {
        let Statement { kind, signer, .. } = &self.statement;
        self.doubt.as_ref().map(|doubt| format!("{}, the {kind} by {signer}, {doubt}", self.name))
    }

    fn one(
        name: &str,
        record: &StatementRecord,
        signers: Option<&Signers>,
    ) -> Result<Self, String> {
        let statement: Statement = serde_json::from_str(&record.statement)
            .map_err(|cause| format!("is no statement: {cause}"))?;
        if statement.batonlog_statement != VERSION {
            return Err(format!(
                "has version {}, which needs a newer batonlog",
                statement.batonlog_statement
            ));
        }
        let doubt = match (&statement.key, &record.signature) {
            (Some(key), Some(sshsig)) => {
                signature::check(&record.statement, key, sshsig)?;
                signers
                    .and_then(|signers| signers.check(&statement.signer, key, statement.time).err())
            }
            (Some(_), None) => return Err("was signed, and its signature is missing".to_owned()),
            (None, Some(_)) => {
                return Err("has a signature, and says that it was not signed".to_owned());
            }
            (None, None) => Some("is not signed".to_owned()),
        };
        if record.text.as_ref().is_some_and(|text| text.digest() != statement.text_sha256) {
            return Err("does not match its text, so one of them was changed".to_owned());
        }
        let body = record.text.as_ref().map(|text| text.body.clone());
        Ok(Self { name: name.to_owned(), statement, body, seq: record.seq, doubt })
    }
}
