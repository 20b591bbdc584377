//! Noticing that the processes which started this one have exited. A session that is killed sends
//! its background commands no signal.

/// The most ancestors that are followed.
const MOST_ANCESTORS: usize = 64;

/// This process's ancestors, as they were at one moment.
pub struct Ancestors {
    /// Their ids, the parent's first. Only Linux shows those beyond the parent.
    ids: Vec<i32>,
    /// Whether the process that started this one had exited even before that moment.
    was_adopted: bool,
}

impl Ancestors {
    pub fn now() -> Self {
        Self { ids: ancestor_ids(), was_adopted: is_adopted() }
    }

    pub fn has_parent_exited(&self) -> bool {
        self.was_adopted || own_parent() != self.ids.first().copied()
    }

    /// A harness runs a command through a shell, and that shell may outlive the harness too. The
    /// system gives the child of an exited process a new parent, so the list of ids changes.
    pub fn has_any_exited(&self) -> bool {
        self.was_adopted || ancestor_ids() != self.ids
    }
}

fn ancestor_ids() -> Vec<i32> {
    std::iter::successors(own_parent(), |id| parent_of(*id)).take(MOST_ANCESTORS).collect()
}

fn parent_of(id: i32) -> Option<i32> {
    let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    // The program's name is in parentheses and may hold anything. The state and the parent follow.
    let fields = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
    fields.split_whitespace().nth(1)?.parse().ok().filter(|parent| *parent > 0)
}

fn own_parent() -> Option<i32> {
    rustix::process::getppid().map(|parent| parent.as_raw_nonzero().get())
}

/// A process begins in its parent's session, and can leave it only to lead a new one. So if it
/// leads none and its parent is in another, that parent is not the one that started it.
fn is_adopted() -> bool {
    let Some(parent) = own_parent() else { return false };
    // SAFETY: these calls take no pointers. rustix's `getsid` cannot return the session 0, which is
    // how a container sees a session that began outside it.
    let (id, session, parents_session) =
        unsafe { (libc::getpid(), libc::getsid(0), libc::getsid(parent)) };
    session != id && parents_session >= 0 && parents_session != session
}
