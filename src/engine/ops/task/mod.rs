//! The operations on tasks.

mod brief;
mod claim;
mod comment;
mod create;
mod criteria;
mod deliver;
mod edit;
mod obstacle;
mod offer;
mod plan;
mod progress;
mod read;
mod record;
mod requester;
mod rework;
mod several;
mod sources;
mod statements;
mod verdict;

pub use self::edit::Edit;
pub use self::{
    brief::{Brief, Note},
    claim::{Claim, Next, Release, Renew, check_still_held},
    comment::{Comment, RequestChanges},
    create::{Create, Created},
    criteria::{CriterionRecord, Failure, FindingSummary},
    deliver::{Attachment, Reply, Submit, check_tree, keep_refused_patch},
    obstacle::{LetThrough, NoteObstacle},
    offer::Offer,
    plan::{Plan, PlanEntry, Planned},
    read::{Diagnosed, Get, History, List, Listed, Poll, Polled, Status, Tasks},
    record::{TaskRecord, task_of},
    requester::{Accept, Apply, Archive, Cancel, Decision, Judgement, Reject, Retry},
    rework::{Ask, Changes, Defer, NewBase, Rework, SendBack},
    several::{ArchiveSeveral, CancelSeveral, Changed, Several},
    sources::Sources,
    statements::{ReadStatements, Statements},
    verdict::{NewFinding, Verdict},
};
pub use self::{offer::Offered, sources::StartPatches};
