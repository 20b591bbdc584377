//! `batonlog doctor`.

use serde::Serialize;

use super::{exit::Exit, session::Session};
use crate::{
    checkout::git::{self, OLDEST_VERSION},
    client::{Health, HealthCheck},
    domain::error::Result,
    frontend::view::{BAD, BOLD, GOOD, PLAIN, WARN, cell},
};

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog doctor

The command creates nothing, and exits 1 if it finds an error.")]
pub struct Args {}

#[derive(Serialize)]
struct DoctorReport {
    ok: bool,
    findings: Vec<WordedCheck>,
}

/// A health check, with its remedy as text.
#[derive(Serialize)]
struct WordedCheck {
    check: &'static str,
    status: Health,
    detail: String,
    remedy: Option<String>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let mut findings = session.client.check_health();
        findings.extend([examine_git(), examine_identity(session)]);
        let ok = findings.iter().all(|finding| finding.status != Health::Error);
        let word = |HealthCheck { check, status, detail, remedy }| WordedCheck {
            check,
            status,
            detail,
            remedy: remedy.map(|remedy| remedy.worded(session)),
        };
        let findings = findings.into_iter().map(word).collect();
        session.show(
            DoctorReport { ok, findings },
            |DoctorReport { findings, .. }: &DoctorReport, text| {
                let row = |finding: &WordedCheck| {
                    let status = match finding.status {
                        Health::Ok => cell(GOOD, "ok"),
                        Health::Warning => cell(WARN, "warning"),
                        Health::Error => cell(BAD, "error"),
                    };
                    vec![
                        status,
                        cell(BOLD, finding.check.replace('_', " ")),
                        cell(PLAIN, &finding.detail),
                    ]
                };
                text.table(&findings.iter().map(row).collect::<Vec<_>>(), |place, text| {
                    text.quote(findings[place].remedy.as_deref().unwrap_or_default(), "    → ");
                });
                text.next_in_shell(if ok { "inbox" } else { "doctor" });
            },
        )?;
        Ok(Exit::after_check(ok))
    }
}

fn examine_git() -> HealthCheck {
    match git::version() {
        Ok(version) if version >= OLDEST_VERSION => {
            HealthCheck::ok("git", format!("version {version}"))
        }
        Ok(version) => HealthCheck::error(
            "git",
            format!("version {version} cannot merge patches the way that `task apply` needs"),
            format!("Upgrade git to {OLDEST_VERSION} or later."),
        ),
        Err(error) => HealthCheck::error("git", error.message, error.hint),
    }
}

fn examine_identity(session: &Session) -> HealthCheck {
    let agent = session.agent().and_then(|agent| match session.client.grant() {
        Ok(Some(grant)) => grant.require_name(&agent).map(|()| agent),
        _ => Ok(agent),
    });
    match (agent, session.known_agent()) {
        (Err(error), _) => HealthCheck::error("identity", error.message, error.hint),
        (Ok(agent), Ok(None)) if session.writers().is_empty() => HealthCheck::warning(
            "identity",
            format!("you act as {agent}, the login name, like every other agent on this account"),
            "Give each agent a name of its own, with BATONLOG_AGENT or --agent.",
        ),
        (Ok(agent), _) => HealthCheck::ok("identity", format!("you act as {agent}")),
    }
}
