//! `batonlog doctor`.

use serde::Serialize;

use super::{exit::Exit, session::Session};
use crate::{
    checkout::{
        describe_sandbox,
        git::{self, OLDEST_VERSION},
        project::{Project, SandboxMode},
    },
    client::{Health, HealthCheck},
    domain::{
        NextStep, criteria::Sandbox, error::Result, phrase::phrase, signing::signers::line_for,
    },
    fleet::vetting::Vetting,
    frontend::view::{BAD, BOLD, GOOD, PLAIN, WARN, cell},
    process::sandbox,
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
        findings.extend(examine_project(session));
        findings.extend(examine_signing(session));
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

/// With no project file there is nothing to report.
fn examine_project(session: &Session) -> Vec<HealthCheck> {
    let repo = session.workspace().repo().ok().flatten();
    let read = session.read_config().and_then(|()| session.workspace().project_of(repo.as_ref()));
    let project = match read {
        Ok(project) => project,
        Err(error) => return vec![HealthCheck::error("project", error.message, error.hint)],
    };
    let (Some(file), settings) = (&project.file, &project.settings) else { return Vec::new() };
    let (path, worktree, count) = (file.path.display(), &settings.worktree, settings.checks.len());
    let is_uncommitted = repo.is_some_and(|repo| {
        file.path.parent() == Some(&repo.top)
            && repo
                .tracked_at_top()
                .is_ok_and(|names| !names.iter().any(|it| file.path.ends_with(it)))
    });
    let finding = if is_uncommitted {
        let remedy = "Commit it, so that every clone gets the same set-up and checks.";
        HealthCheck::warning("project", format!("{path} is not committed"), remedy)
    } else if worktree.setup.is_some()
        && !worktree.setup_when.is_empty()
        && worktree.keep.is_empty()
    {
        let detail = format!("{path} lets set-up be skipped, but keeps nothing that it makes");
        HealthCheck::warning("project", detail, "Name what set-up makes in [worktree] keep.")
    } else {
        let plural = if count == 1 { "" } else { "s" };
        HealthCheck::ok("project", format!("{path}, with {count} check{plural}"))
    };
    vec![finding, examine_sandbox(&project)]
}

fn examine_sandbox(project: &Project) -> HealthCheck {
    if project.sandbox_mode() == SandboxMode::Off {
        return HealthCheck::ok("sandbox", "the project file turns it off");
    }
    let (found, remedy) = (sandbox::find(), "Install bubblewrap, and allow it user namespaces.");
    match (found.sandbox, project.sandbox_mode()) {
        (Sandbox::Bubblewrap, _) => HealthCheck::ok("sandbox", describe_sandbox(found)),
        (Sandbox::Absent, SandboxMode::Required) => {
            let why = found.why_no_better.join(", and ");
            HealthCheck::error("sandbox", format!("one is required, but {why}"), remedy)
        }
        _ => HealthCheck::warning("sandbox", describe_sandbox(found), remedy),
    }
}

/// With no key and no signers there is nothing to report.
fn examine_signing(session: &Session) -> Option<HealthCheck> {
    let (client, workspace) = (&session.client, session.workspace());
    let project =
        workspace.project_of(workspace.repo().ok().flatten().as_ref()).unwrap_or_default();
    let agent = session.agent().ok()?;
    let doubt = Vetting::new(client, &project)
        .and_then(|vetting| vetting.doubt_about_writer(client, &agent));
    // A key that is listed already is somebody else's, or has been retired.
    let is_listed = |key: &str| project.signers().ok().flatten().is_some_and(|it| it.has_key(key));
    Some(match (doubt, client.signing_key()) {
        (Err(error), _) | (_, Err(error)) => {
            HealthCheck::error("signing", error.message, error.hint)
        }
        (Ok(Some(doubt)), Ok(Some(key))) if !is_listed(&key.fingerprint()) => HealthCheck::warning(
            "signing",
            doubt,
            format!("Add this line to the signers: {}", line_for(&agent, &key.public_text())),
        ),
        (Ok(Some(doubt)), Ok(_)) => HealthCheck::warning(
            "signing",
            doubt,
            phrase![
                format!("Give {agent} a key of its own. Make one with "),
                NextStep::MakeKey,
                "."
            ],
        ),
        (Ok(None), Ok(key)) => {
            let (key, place) = (key?, if key?.is_in_agent() { ", through ssh-agent" } else { "" });
            HealthCheck::ok("signing", format!("you sign with {}{place}", key.fingerprint()))
        }
    })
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
