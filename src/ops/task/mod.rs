//! The operations on tasks.

mod claim;
mod create;
mod criteria;
mod deliver;
mod judge;
mod offer;
mod read;
mod record;
mod sources;
mod verdict;

pub use claim::{Claim, Next, Release, Renew, check_still_held, checked_lease};
pub use create::{Create, Created, NewCriterion, unused_id};
pub use criteria::{CriterionRecord, Failure, Proof};
pub use deliver::{Attachment, Reply, Submit, keep_refused_patch};
pub use judge::{Accept, Apply, Archive, Cancel, Decision, Judgement, Reject, Retry};
pub use offer::Offer;
pub use read::{Diagnosed, Get, History, List, Listed, Poll, Polled, Status, Tasks};
pub use record::{Brief, Note, TaskRecord, task_of};
pub use sources::{Source, Sources};
pub use verdict::{NewFinding, Verdict};
