//! `Client`, which sends each operation to a local database or to a hub.

use std::{
    cell::{OnceCell, RefCell},
    rc::Rc,
};

use super::{
    local::Local, location::Location, notice::Notice, remote::Remote, signed_write,
    signing_key::SigningKey,
};
use crate::{
    domain::{
        Credentials, Grant, Timestamp,
        error::{Code, Error, Result},
        phrase::Phrase,
        start_tree::AppliedPatch,
    },
    engine::{
        ops::{
            AdminOp, Answer, Caller, Mode, ReadOp, WriteOp,
            chain::{Advance, Chain},
            task::Sources,
        },
        service::Progress,
        service::Service,
    },
};

/// A handle on a log. A front end sends it complete operations, and need not know whether the log
/// is local or behind a hub.
pub struct Client {
    pub(super) backend: Backend,
    pub(super) location: Location,
    notices: Rc<RefCell<Vec<Notice>>>,
    /// What to mask in every write.
    masked: Option<Credentials>,
    signing_key: OnceCell<SigningKey>,
}

pub(super) enum Backend {
    /// This process opens the database.
    Local(Local),
    /// A hub opens it, and this process sends requests to the hub.
    Remote(Remote),
}

impl Client {
    /// `progress` is told how far a pass over the whole log has come.
    pub fn new(location: Location, progress: Option<Rc<Progress>>) -> Self {
        let notices = Rc::<RefCell<_>>::default();
        let backend = match location.hub_endpoint() {
            Some(endpoint) => Backend::Remote(Remote::new(endpoint)),
            None => Backend::Local(Local::new(location.clone(), progress, notices.clone())),
        };
        Self { backend, location, notices, masked: None, signing_key: OnceCell::new() }
    }

    /// Makes the client of a launched agent mask this process's credentials in all that it writes.
    pub fn masking_if_launched(self, is_launched: bool) -> Self {
        Self { masked: is_launched.then(|| self.location.credentials()), ..self }
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    /// The agent and role of this client's hub token. `None` for a local store, which takes the
    /// agent's name on trust.
    pub fn grant(&self) -> Result<Option<&Grant>> {
        match &self.backend {
            Backend::Local(_) => Ok(None),
            Backend::Remote(remote) => remote.grant().map(Some),
        }
    }

    /// A ticket that signs a browser in to a hub's board, under this client's token.
    pub fn board_ticket(&self) -> Result<String> {
        match &self.backend {
            Backend::Local(_) => unreachable!("only a hub is asked for a ticket"),
            Backend::Remote(remote) => remote.board_ticket(),
        }
    }

    pub fn read<O: ReadOp>(&self, op: &O) -> Result<Answer<O::Reply>> {
        match &self.backend {
            Backend::Local(local) => local.read(op),
            Backend::Remote(remote) => remote.read(op),
        }
    }

    /// Like `read`, but moves the reply's warnings to the notices.
    pub fn get<O: ReadOp>(&self, op: &O) -> Result<O::Reply> {
        self.read(op).map(|answer| self.keep_warnings(answer))
    }

    /// The applied patches that a task's starting tree is made from.
    pub fn sources_of(&self, number: u64) -> Result<Vec<AppliedPatch>> {
        let ask = |direct| self.get(&Sources { task: number.to_string(), direct });
        self.with_newer_option(ask).map(|reply| reply.sources)
    }

    /// Finishes a chain's step. The reply may list only the steps near the next one.
    pub fn advance_chain(&self, mut caller: Caller, op: Advance) -> Result<Answer<Chain>> {
        caller.exclude_from_key(["nearby"]);
        self.with_newer_option(|nearby| self.write(&caller, &Advance { nearby, ..op.clone() }))
    }

    /// Sends a request with an option that only makes it cheaper, and then without it if the hub is too old
    /// to know the option.
    pub fn with_newer_option<T>(&self, send: impl Fn(bool) -> Result<T>) -> Result<T> {
        match send(true) {
            Err(error) if error.code == Code::InvalidInput && self.location.is_hub() => send(false),
            answered => answered,
        }
    }

    /// Returns the answer's reply, and moves its warnings to the notices.
    pub fn keep_warnings<T>(&self, answer: Answer<T>) -> T {
        self.warn_all(answer.warnings);
        answer.reply
    }

    pub fn write<O: WriteOp>(&self, caller: &Caller, op: &O) -> Result<Answer<O::Reply>> {
        let masked =
            self.masked.as_ref().map(|it| without_credentials(op, it)).transpose()?.flatten();
        let op = masked.as_ref().unwrap_or(op);
        let send = |caller: &Caller| match &self.backend {
            Backend::Local(local) => {
                let answer = local.write(caller, op)?;
                match caller.mode {
                    Mode::Write if O::ERASES => self.finish_redaction()?,
                    Mode::Write => self.attend_to_redaction(local.unscrubbed()),
                    Mode::DryRun | Mode::Preflight => {}
                }
                Ok(answer)
            }
            Backend::Remote(remote) => remote.write(caller, op),
        };
        match self.location.signing_key.as_ref().and_then(|_| op.intent()) {
            Some(intent) => signed_write::send(
                self.signing_key()?.expect("it has a file"),
                caller,
                op,
                &intent,
                send,
            ),
            None => send(caller),
        }
    }

    /// The key, if there is to be one. It is read on first use, and is known to be able to sign.
    pub fn signing_key(&self) -> Result<Option<&SigningKey>> {
        let Some(file) = &self.location.signing_key else { return Ok(None) };
        if self.signing_key.get().is_none() {
            let _ = self.signing_key.set(SigningKey::read(file)?);
        }
        Ok(self.signing_key.get())
    }

    pub fn administer<O: AdminOp>(&self, op: &O) -> Result<Answer<O::Reply>> {
        match &self.backend {
            Backend::Local(local) => local.changing(true, |service| service.administer(op)),
            Backend::Remote(remote) => remote.administer(op),
        }
    }

    /// Direct access to the log, for a hub to serve. If `creates` is set, a missing store is
    /// created.
    pub fn service(&self, creates: bool) -> Result<&Service> {
        match &self.backend {
            Backend::Local(local) if creates => local.open_or_create(),
            Backend::Local(local) => local.open_existing(),
            Backend::Remote(_) => Err(Error::invalid(
                "a hub cannot serve another hub",
                "Give --store a directory or a postgres:// URL.",
            )),
        }
    }

    pub fn take_notices(&self) -> Vec<Notice> {
        // The warning is given once, so it is made only for a caller that will show it.
        let mount_warning = match &self.backend {
            Backend::Local(local) => local.mount_warning(),
            Backend::Remote(_) => None,
        };
        mount_warning
            .map(|warning| Notice::Warning(warning.into()))
            .into_iter()
            .chain(self.notices.take())
            .collect()
    }

    /// The time to measure the age of events against.
    pub fn now(&self) -> Timestamp {
        crate::engine::db::machine_time()
    }

    pub fn warn(&self, warning: impl Into<Phrase>) {
        self.notices.borrow_mut().push(Notice::Warning(warning.into()));
    }

    pub fn warn_all(&self, warnings: Vec<impl Into<Phrase>>) {
        warnings.into_iter().for_each(|warning| self.warn(warning));
    }
}

/// A masked copy of `op`, or `None` if it holds no credential.
fn without_credentials<O: WriteOp>(op: &O, credentials: &Credentials) -> Result<Option<O>> {
    let masked = || {
        let json = serde_json::to_string(op)?;
        if !credentials.may_be_in(&json) {
            return Ok(None);
        }
        let mut request = serde_json::from_str(&json)?;
        credentials.mask_request(&mut request);
        serde_json::from_str(&request.to_string()).map(Some)
    };
    masked().map_err(|cause: serde_json::Error| {
        let message = format!("the request holds a credential that cannot be masked: {cause}");
        Error::invalid(message, "Leave the credential out.")
    })
}
