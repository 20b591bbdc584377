//! What somebody could do next, as data. Each front end words it for its own reader: the command
//! line as a shell command, and MCP as a tool call.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NextStep {
    /// `task` is the task's number or id. It is `None` if the reader must fill it in.
    OnTask {
        task: Option<String>,
        step: TaskStep,
    },
    /// A step that is refused if the task has a newer delivery than this one.
    OnDelivery {
        step: Box<NextStep>,
        delivery: String,
    },
    CreateTask,
    ListTasks,
    ListStuckTasks,
    ShowSummary,
    ListTasksAt {
        seq: u64,
    },
    ClaimNextTask,
    WaitForNextTask,

    /// Run the merge queue.
    Land,
    /// Run the merge queue of a branch, which need not be the one that is checked out.
    LandOn {
        branch: String,
        /// The task to let through, if it waits for a person.
        task: Option<u64>,
        /// The requester, if it is a lander that runs this.
        accept_from: Option<String>,
    },

    ReadInbox,
    ReadInboxCursor,
    WaitForInbox,
    ListAgents,

    PutArtifact,
    GetArtifact {
        id: String,
    },
    SaveArtifact {
        id: String,
    },

    CreateChain,
    ListChains,
    ShowChain {
        id: String,
    },
    FinishChainStep {
        id: String,
        step: usize,
    },
    RemoveChain {
        id: String,
    },
    ListResults,

    ListQueue,
    PickUpQueueEntry,
    WaitForQueueEntry,

    ListEvents,
    ListNewestEvents,
    ListRedactions,
    /// Erase an artifact that holds a secret.
    RedactSecret {
        id: String,
    },
    /// Print a task's request as JSON, to carry it to another machine in a file.
    SaveRequest,
    Replay,
    VerifyLog,
    Rebuild,
    Import {
        path: String,
    },

    ValidateProof {
        id: String,
    },
    ListWorktrees,
    ListTokens,
    OpenBoard,
    SetUpHarness,
    /// Write the project file.
    Init,
    /// Make a signing key.
    MakeKey,
    Doctor,
}

/// Something to do with one task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskStep {
    Get,
    Status,
    History,
    Wait,
    /// Print the line that hands the task to an agent.
    Handoff,

    Claim,
    Checkout,
    /// Check the task out into a directory that the reader names.
    CheckoutElsewhere,
    Renew(Fence),
    Submit(Fence),
    /// Deliver a result in words, with no patch.
    ReplyReady(Fence),
    AskQuestion(Fence),
    AttachFile,

    AnswerQuestion,
    /// Read the delivered patch.
    ReadChange,
    RunChecks,
    /// Give a `PASS` for the criterion with this number, or for one that the reader names.
    Pass(Option<usize>),
    Apply,
    Accept,
    Reject,
    Retry,
    /// Retry it with its work in place.
    Keep,
    /// Retry it on the branch's newest commit, with its work in place.
    Rebase,
    /// Record a merge that was made by hand.
    ApplyResolved,
    /// Land this task, and let it through if it waits for a person.
    Land,
    RaiseBudget,
    /// Open a waiting task although its needs are not met.
    ForceOpen,
}

/// The fencing token that a holder's step carries.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fence {
    None,
    Claim(String),
    /// The holder must fill in its own token, which is not shown to the reader.
    Withheld,
}

impl NextStep {
    /// The step for somebody who has read `delivery`, and may run it much later.
    pub fn for_delivery(self, delivery: Option<&str>) -> Self {
        use TaskStep::{Accept, Apply, Land, Pass, Reject, RunChecks};
        let is_about_delivery = matches!(
            self,
            Self::OnTask { step: Apply | Accept | Reject | Pass(_) | RunChecks | Land, .. }
                | Self::LandOn { task: Some(_), .. }
        );
        match delivery.filter(|_| is_about_delivery) {
            Some(delivery) => {
                Self::OnDelivery { step: Box::new(self), delivery: delivery.to_owned() }
            }
            None => self,
        }
    }
}

impl TaskStep {
    pub fn on(self, task: impl ToString) -> NextStep {
        NextStep::OnTask { task: Some(task.to_string()), step: self }
    }

    /// For code that does not know which task it works for. See `Phrase::name_task`.
    pub fn on_unnamed_task(self) -> NextStep {
        NextStep::OnTask { task: None, step: self }
    }

    /// How a holder delivers: with a patch if the task has a repository, and otherwise in words.
    pub fn deliver(has_repository: bool, fence: Fence) -> Self {
        if has_repository { Self::Submit(fence) } else { Self::ReplyReady(fence) }
    }
}

impl Fence {
    /// The token to show in a step that any agent can read.
    ///
    /// After a second claim it is withheld, because the reader may be the earlier holder's process,
    /// which the token exists to keep out.
    pub fn for_onlooker(claim: Option<&str>, claims: u32) -> Self {
        match claim {
            None => Self::None,
            Some(_) if claims > 1 => Self::Withheld,
            Some(claim) => Self::Claim(claim.to_owned()),
        }
    }
}
