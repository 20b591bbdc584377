//! Checking that the store can do its job on this machine.

use serde::Serialize;

use super::dispatch::{Backend, Client};
use crate::{
    domain::{
        NextStep, lag_warning, offset_warning,
        phrase::{Phrase, phrase},
    },
    engine::{
        db,
        ops::log::{Describe, Description, Examine, UNFINISHED_REDACTION},
    },
};

/// The result of one check.
#[derive(Debug)]
pub struct HealthCheck {
    pub check: &'static str,
    pub status: Health,
    pub detail: String,
    /// How to fix the problem. `None` if the check passed.
    pub remedy: Option<Phrase>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    Warning,
    Error,
}

impl HealthCheck {
    pub fn ok(check: &'static str, detail: impl ToString) -> Self {
        Self { check, status: Health::Ok, detail: detail.to_string(), remedy: None }
    }

    pub fn warning(check: &'static str, detail: impl ToString, remedy: impl Into<Phrase>) -> Self {
        Self { status: Health::Warning, remedy: Some(remedy.into()), ..Self::ok(check, detail) }
    }

    pub fn error(check: &'static str, detail: impl ToString, remedy: impl Into<Phrase>) -> Self {
        Self { status: Health::Error, ..Self::warning(check, detail, remedy) }
    }
}

impl Client {
    /// Checks the store, and for a directory also its file system and file notifications. Leaves no
    /// file behind.
    pub fn check_health(&self) -> Vec<HealthCheck> {
        let mut checks = vec![self.examine_log()];
        checks.extend(self.examine_state(checks[0].status == Health::Ok));
        let Some(dir) = self.location.directory() else { return checks };
        let file_system = match (db::unsafe_file_system(dir), db::file_system(dir)) {
            (Some(found), _) => {
                HealthCheck::error("file_system", found.to_string(), found.remedy())
            }
            (None, Some(kind)) => {
                HealthCheck::ok("file_system", format!("{kind}, not a network or host mount"))
            }
            (None, None) => HealthCheck::warning(
                "file_system",
                "its type cannot be determined on this system",
                "Make sure that the store is on a local disk, not a network or synchronised folder.",
            ),
        };
        let notifications = match db::probe_notifications(dir) {
            Ok(()) => HealthCheck::ok(
                "notifications",
                "file events arrive, so waiting agents wake at once",
            ),
            Err(reason) => HealthCheck::warning(
                "notifications",
                format!("waiting falls back to polling four times a second: {reason}"),
                "Unset BATONLOG_NOTIFY, raise fs.inotify.max_user_instances, or use a local disk.",
            ),
        };
        checks.extend([file_system, notifications]);
        checks
    }

    /// The checks that are listed only if they find something. An older hub cannot be examined.
    fn examine_state(&self, is_readable: bool) -> Vec<HealthCheck> {
        let found = is_readable.then(|| self.get(&Examine {}).ok()).flatten().unwrap_or_default();
        let rebuild = || phrase!["Run ", NextStep::Rebuild, "."];
        let mut checks: Vec<_> =
            found.flaws.iter().map(|flaw| HealthCheck::error("tables", flaw, rebuild())).collect();
        if found.unfinished_redaction {
            checks.push(HealthCheck::error("redaction", UNFINISHED_REDACTION, rebuild()));
        }
        let of_hub =
            offset_warning("the hub's", found.clock_offset_ms).filter(|_| self.location.is_hub());
        for shifted in
            offset_warning("this command's", db::clock_offset_ms()).into_iter().chain(of_hub)
        {
            let remedy = "Unset it. It is meant for tests, and can end every lease at once.";
            checks.push(HealthCheck::warning("clock", shifted, remedy));
        }
        if let Some(behind_ms) = found.clock_behind_ms {
            let remedy = "Check every writer's clock, and that none sets BATONLOG_CLOCK_OFFSET_MS.";
            checks.push(HealthCheck::warning("clock", lag_warning(behind_ms), remedy));
        }
        checks
    }

    fn examine_log(&self) -> HealthCheck {
        let place = self.location.name();
        let local = match &self.backend {
            Backend::Local(local) => local,
            Backend::Remote(remote) => {
                return match remote
                    .grant()
                    .and_then(|grant| Ok((grant, self.read(&Describe {})?.reply)))
                {
                    Ok((grant, log)) => HealthCheck::ok(
                        "store",
                        format!(
                            "{}, through a hub, with the role {}",
                            summary(&place, &log),
                            grant.role
                        ),
                    ),
                    Err(error) => HealthCheck::error("store", error.message, error.hint),
                };
            }
        };
        let log = match local.exists() {
            Ok(false) if local.is_likely_typo() => {
                let remedy =
                    "Check --store and BATONLOG_STORE. If it is right, the first write creates it.";
                return HealthCheck::warning("store", format!("{place} does not exist"), remedy);
            }
            Ok(false) => {
                return HealthCheck::ok(
                    "store",
                    format!("{place}, to be created by the first write"),
                );
            }
            exists => exists.and_then(|_| self.read(&Describe {})),
        };
        match log.and_then(|log| local.open_existing()?.check_writable().map(|()| log.reply)) {
            Ok(log) if self.location.directory().is_some() => HealthCheck::ok(
                "store",
                format!("{}, SQLite {}", summary(&place, &log), db::Sqlite::version()),
            ),
            Ok(log) => HealthCheck::ok("store", summary(&place, &log)),
            Err(error) => HealthCheck::error("store", error.message, error.hint),
        }
    }
}

fn summary(place: &str, log: &Description) -> String {
    let (format, events) = (log.format, log.head.seq);
    format!("{place}, format {format}, {events} event{}", if events == 1 { "" } else { "s" })
}
