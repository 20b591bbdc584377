//! The ways in which a test's agents can reach their log.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backend {
    Sqlite,
    Postgres,
    HubOnSqlite,
    HubOnPostgres,
}

/// The backends that a file's tests run on. `only!` shadows this in the file that calls it.
pub const FILE_BACKENDS: &[Backend] =
    &[Backend::Sqlite, Backend::Postgres, Backend::HubOnSqlite, Backend::HubOnPostgres];

impl Backend {
    pub fn uses_postgres(self) -> bool {
        matches!(self, Self::Postgres | Self::HubOnPostgres)
    }

    pub fn uses_hub(self) -> bool {
        matches!(self, Self::HubOnSqlite | Self::HubOnPostgres)
    }

    /// The last part of a test's name. None contains another, so each works as a filter.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Sqlite => "on_sqlite",
            Self::Postgres => "on_postgres",
            Self::HubOnSqlite => "via_hub_sqlite",
            Self::HubOnPostgres => "via_hub_postgres",
        }
    }
}
