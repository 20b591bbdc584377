//! A connection through which the log cannot be changed.

use crate::{
    domain::{Agent, error::Result, limits},
    engine::db::{
        ContentCheck, Db, EachChunk, EachRow, KnownLength, Presence, Unscrubbed, Value, WordIndex,
    },
};

/// Both databases take at least this many parameters in one statement.
const MOST_PARAMS: usize = 32_000;

/// The part of `Db` that only reads.
#[derive(Clone, Copy)]
pub struct ReadOnly<'db>(&'db dyn Db);

impl<'db> ReadOnly<'db> {
    pub fn new(db: &'db dyn Db) -> Self {
        Self(db)
    }

    pub fn query(self, sql: &str, params: &[Value], each: &mut EachRow) -> Result<()> {
        check_count(params)?;
        self.0.query(sql, params, each)
    }

    pub fn scan(self, sql: &str, params: &[Value], each: &mut EachRow) -> Result<()> {
        check_count(params)?;
        self.0.scan(sql, params, each)
    }

    pub fn using_index(self, index: Option<&str>) -> String {
        self.0.using_index(index)
    }

    pub fn presence(self, agent: Option<&Agent>, most: usize) -> Vec<Presence> {
        self.0.presence(agent, most)
    }

    pub fn read_blob(self, sha256: &str, each: &mut EachChunk) -> Result<bool> {
        self.0.read_blob(sha256, each)
    }

    pub fn definition_flaws(self) -> Result<Vec<String>> {
        self.0.definition_flaws()
    }

    pub fn check_contents(self) -> ContentCheck {
        self.0.check_contents()
    }

    pub fn unscrubbed(self) -> Option<Unscrubbed> {
        self.0.unscrubbed()
    }

    pub fn acknowledged(self) -> Option<&'db KnownLength> {
        self.0.acknowledged()
    }

    pub fn word_index(self) -> Option<Box<dyn WordIndex>> {
        self.0.word_index()
    }

    pub fn projection_version(self) -> Result<u64> {
        self.0.projection_version()
    }

    /// Hides the stored projections behind empty temporary tables, which last until this
    /// transaction ends. Returns a connection for filling them, and the prefix that still reaches
    /// the stored tables.
    pub fn shadow_projections(self, version: u64) -> Result<(&'db dyn Db, String)> {
        Ok((self.0, self.0.shadow_projections(version)?))
    }
}

fn check_count(params: &[Value]) -> Result<()> {
    limits::check_count("values in one request", params.len(), MOST_PARAMS)
}
