//! `batonlog receipt`.

use std::path::PathBuf;

use super::{exit::Exit, session::Session};
use crate::{
    checkout::{
        Workspace,
        receipt::{compare_with_commits, read_receipt, write_receipt},
    },
    client::read_signers,
    domain::{
        error::{Code, Error, Result},
        signing::{account::Account, receipt_files::Reading},
    },
    frontend::view::{
        self,
        receipt::{CANNOT_SHOW, Verified},
    },
    system::shell_word,
};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Write one task's signed statements, its patch and a page for people to a directory
    Create(Create),
    /// Check a receipt, with no store, and say who asked, who wrote and who checked
    Verify(Verify),
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog receipt create 12 --out receipts/12
  batonlog receipt create HEAD --out receipt

The receipt holds the task's goal, notes and patch, and nothing of any other task.")]
pub struct Create {
    /// A task that was applied or accepted, or the commit that holds one
    #[arg(value_name = "TASK_OR_COMMIT")]
    task: String,
    /// A new or an empty directory
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog receipt verify receipt --signers allowed_signers --repo .

It exits 1 if anything was changed or left out, or if the outcome rests on a statement that its
writer's key did not sign. Get the signers' file from somebody you trust, and not with the receipt.")]
pub struct Verify {
    /// The receipt
    dir: PathBuf,
    /// Whose key is whose, in OpenSSH's allowed_signers form
    #[arg(long, value_name = "FILE")]
    signers: PathBuf,
    /// Also check that the task's commit in this repository makes exactly the patch's change
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// That commit [default: each one whose trailers name the task, in HEAD's history or else ahead of it]
    #[arg(long, requires = "repo")]
    commit: Option<String>,
}

#[derive(serde::Serialize)]
struct Created<'a> {
    path: &'a str,
    files: Vec<&'a String>,
    #[serde(flatten)]
    account: Account,
    cannot_show: &'a [&'a str],
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Create(args) => args.run(session),
            Self::Verify(args) => args.run(session),
        }
    }
}

impl Create {
    fn run(self, session: &Session) -> Result<Exit> {
        let mut files = session.workspace().receipt_of(&self.task)?;
        let Reading { account, problems } = files.read(None);
        let account = account.ok_or_else(|| {
            let message = format!("the task has no receipt, because {}", problems.concat());
            Error::new(
                Code::WrongState,
                message,
                "A queue entry or a chain's step that needs no review has none.",
            )
        })?;
        files.0.insert(view::receipt::PAGE.to_owned(), view::receipt::page(&account).into());
        write_receipt(&files, &self.out)?;
        problems
            .into_iter()
            .for_each(|problem| session.warn(format!("the receipt will not verify: {problem}")));
        let path = self.out.to_string_lossy();
        let reply = Created {
            path: &path,
            files: files.0.keys().collect(),
            account,
            cannot_show: CANNOT_SHOW,
        };
        session.show(reply, |Created { account, .. }: &Created, text| {
            view::receipt::account(account, text);
            text.gap();
            text.line(format!(
                "Wrote the receipt to {path}. Its page for people is {}.",
                view::receipt::PAGE
            ));
            text.next_command(&format!(
                "batonlog receipt verify {} --signers FILE --repo .",
                shell_word(&path)
            ));
        })
    }
}

impl Verify {
    fn run(self, session: &Session) -> Result<Exit> {
        let (signers, files) = (read_signers(&self.signers)?, read_receipt(&self.dir)?);
        let repo = self
            .repo
            .map(|dir| Workspace { dir: Some(dir), ..session.workspace() }.required_repo())
            .transpose()?;
        let (Reading { account, mut problems }, mut commits) = (files.read(Some(&signers)), None);
        // What has not been vouched for is not given to git.
        if let (Some(repo), Some(account), []) = (&repo, &account, &problems[..]) {
            let (matching, faults) =
                compare_with_commits(repo, self.commit.as_deref(), account, files.patch())?;
            (commits, problems) = (Some(matching), faults);
        }
        let verified = Verified {
            ok: problems.is_empty(),
            problems,
            account,
            commits,
            cannot_show: CANNOT_SHOW,
        };
        let exit = Exit::after_check(verified.ok);
        session.show(verified, view::receipt::verified).map(|_| exit)
    }
}
