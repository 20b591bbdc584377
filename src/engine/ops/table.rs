//! Every operation, with its name on the wire and its reply.
//!
//! A hub's routes and the schemas are generated from this table. A request implements `Op` only by
//! being listed here, so it cannot be forgotten.

use super::{
    agents, artifact, board, chain, event_read, event_write, inbox, land, log,
    operation::{Op, Visitor},
    outlook, queue, redact, replay, result, review, summary, task, token, usage, verify,
};
use crate::domain::{Event, audit::AuditReport, limits};

/// Marks a request that may hold files, or as much text.
const LARGE: usize = limits::REQUEST_WITH_FILES_BYTES;
/// Enough for the trailers of 30,000 commits.
const MANY_ANCHORS: usize = 32 << 20;

macro_rules! operations {
    ($($access:ident $name:literal: $request:ty => $reply:ty $(, $size:ident)?;)+) => {
        $(impl Op for $request {
            const NAME: &'static str = $name;
            const REQUEST_BYTES: usize = [$($size,)? limits::REQUEST_BYTES][0];
            type Reply = $reply;
        })+

        /// Calls `visitor` once for each operation.
        pub fn visit_all(visitor: &mut impl Visitor) {
            $(visitor.$access::<$request>();)+
        }
    };
}

operations! {
    write "task_create": task::Create => task::Created;
    write "task_claim": task::Claim => task::Brief;
    write "task_next": task::Next => task::Brief;
    write "task_renew": task::Renew => task::TaskRecord;
    write "task_release": task::Release => task::TaskRecord, LARGE;
    write "task_submit": task::Submit => task::TaskRecord, LARGE;
    write "task_reply": task::Reply => task::TaskRecord, LARGE;
    write "task_verdict": task::Verdict => task::Brief, LARGE;
    write "task_apply": task::Apply => task::TaskRecord;
    write "task_accept": task::Accept => task::TaskRecord;
    write "task_reject": task::Reject => task::TaskRecord;
    write "task_retry": task::Retry => task::TaskRecord;
    write "task_rework": task::Rework => task::TaskRecord, LARGE;
    write "task_send_back": task::SendBack => task::TaskRecord, LARGE;
    write "task_defer": task::Defer => task::TaskRecord, LARGE;
    write "task_ask": task::Ask => task::TaskRecord, LARGE;
    write "task_obstacle": task::NoteObstacle => task::TaskRecord;
    write "task_cancel": task::Cancel => task::TaskRecord;
    write "task_archive": task::Archive => task::TaskRecord;
    write "task_cancel_several": task::CancelSeveral => task::Changed;
    write "task_archive_several": task::ArchiveSeveral => task::Changed;
    write "task_edit": task::Edit => task::TaskRecord;
    write "task_comment": task::Comment => task::TaskRecord;
    write "task_request_changes": task::RequestChanges => task::TaskRecord;
    write "task_let_through": task::LetThrough => task::TaskRecord;
    write "task_plan": task::Plan => task::Planned, LARGE;
    read "task_summary": summary::Summarise => summary::Summary;
    read "task_get": task::Get => task::Brief;
    read "task_offer": task::Offer => task::Offered;
    read "task_poll": task::Poll => task::Polled;
    read "task_list": task::List => task::Tasks;
    read "task_history": task::History => event_read::Events;
    read "task_status": task::Status => task::Diagnosed;
    read "task_sources": task::Sources => task::StartPatches;
    read "task_statements": task::ReadStatements => task::Statements;
    read "review_next": review::NextReview => review::ReviewOffer;
    write "review_begin": review::BeginReview => review::ReviewBegun;
    write "review_renew": review::RenewReview => task::TaskRecord;
    write "review_end": review::EndReview => task::TaskRecord, LARGE;
    read "land_queue": land::ReadQueue => land::MergeQueue;
    write "land_checking": land::NoteChecking => Event;
    write "land_begin": land::Begin => land::LandingTasks, LARGE;
    write "land_settle": land::Settle => land::LandingTasks, LARGE;
    read "task_outlook": outlook::FindAwaited => outlook::Outlook;
    write "usage_record": usage::RecordRun => task::TaskRecord;
    read "usage_sum": usage::Sum => usage::Spending;
    write "queue_create": queue::Create => queue::QueueEntry;
    write "queue_pickup": queue::Pickup => queue::QueueEntry;
    write "queue_settle": queue::Settle => queue::QueueEntry;
    read "queue_get": queue::Get => queue::QueueEntry;
    read "queue_list": queue::List => queue::QueueEntries;
    write "chain_create": chain::Create => chain::Chain, LARGE;
    write "chain_step": chain::Advance => chain::Chain, LARGE;
    write "chain_remove": chain::Remove => result::Removed;
    read "chain_show": chain::Show => chain::Chain;
    read "chain_list": chain::List => chain::Chains;
    write "result_save": result::Save => result::SavedResult, LARGE;
    write "result_remove": result::Remove => result::Removed;
    read "result_get": result::Get => result::WholeResult;
    read "result_list": result::List => result::Results;
    read "inbox_read": inbox::Read => inbox::Inbox;
    write "inbox_mark_read": inbox::MarkRead => Event;
    read "agents_list": agents::List => agents::Agents;
    read "board_overview": board::Overview => board::Board;
    read "board_dossier": board::GetTaskDetail => board::TaskPage;
    read "board_today": board::ReadToday => board::Today;
    read "board_plan": board::ReadPlan => board::PlanPage;
    read "board_queue": board::ReadQueues => board::Queues;
    read "board_agents": board::ReadAgents => board::AgentsPage;
    write "event_append": event_write::Append => Event;
    write "event_append_patch": event_write::AppendPatch => event_write::PatchSent, LARGE;
    write "event_ack": event_write::Ack => Event;
    read "event_list": event_read::List => event_read::Events;
    read "event_tail": event_read::Tail => event_read::Batch;
    write "artifact_put": artifact::Put => artifact::Artifact, LARGE;
    read "artifact_get": artifact::Get => artifact::Fetched;
    read "log_describe": log::Describe => log::Description;
    read "log_examine": log::Examine => log::Examination;
    read "log_verify": verify::Verify => AuditReport, MANY_ANCHORS;
    read "log_replay": replay::Replay => replay::Timeline;
    write "log_redact": redact::Redact => redact::Redaction;
    admin "token_create": token::Create => token::Issued;
    read "token_list": token::List => token::Tokens;
    admin "token_revoke": token::Revoke => token::Token;
}
