//! Next steps as shell commands.

use crate::{
    client::Location,
    domain::{Agent, Fence, NextStep, TaskStep, criteria, phrase::Wording},
    system::shell_word,
};

/// Words commands with no `--agent` and no `--store`, as they appear in a hub's replies.
pub struct BareCommands;

/// Words commands that name their agent and store, so that they work in any shell that has the
/// store's credential.
pub struct ShellCommands<'a> {
    pub location: &'a Location,
    pub agent: Option<&'a Agent>,
}

impl Wording for BareCommands {
    fn step(&self, step: &NextStep) -> String {
        command(&words(step), None)
    }
}

impl Wording for ShellCommands<'_> {
    fn step(&self, step: &NextStep) -> String {
        self.command(&words(step))
    }
}

impl ShellCommands<'_> {
    pub fn command(&self, words: &str) -> String {
        let store =
            if self.location.is_default { String::new() } else { store_options(self.location) };
        command(words, self.agent) + &store
    }
}

/// The command `batonlog WORDS`, for `agent` to run.
pub fn command(words: &str, agent: Option<&Agent>) -> String {
    format!("batonlog {words}{}", agent.map(|agent| option("agent", agent)).unwrap_or_default())
}

/// An option and its value, with a space before them.
fn option(name: &str, value: &str) -> String {
    // After a space, a value that begins with a hyphen would be read as an option.
    let gap = if value.starts_with('-') { '=' } else { ' ' };
    format!(" --{name}{gap}{}", shell_word(value))
}

/// The options that make a command use this store, with a space before them.
pub fn store_options(location: &Location) -> String {
    let plain = if location.allows_plain_http { " --allow-plain-http" } else { "" };
    format!(" --store {}{plain}", shell_word(&location.name()))
}

/// The arguments of the command for `step`.
pub fn words(step: &NextStep) -> String {
    use NextStep::*;
    match step {
        OnTask { task, step } => task_words(&shell_word(task.as_deref().unwrap_or("TASK")), step),
        OnDelivery { step, delivery } => words(step) + &option("delivery", delivery),
        CreateTask => "task create --help".into(),
        ListTasks => "task list".into(),
        ShowSummary => "status".into(),
        ListStuckTasks => "task list --stuck".into(),
        ListTasksAt { seq } => format!("task list --at {seq}"),
        ClaimNextTask => "task next".into(),
        WaitForNextTask => "task next --wait".into(),
        Land => "land".into(),
        LandOn { branch, task, accept_from } => {
            let task = task.map(|number| format!(" {number}")).unwrap_or_default();
            let requester = accept_from.as_ref().map(|name| option("accept-from", name));
            format!("land{task}{}{}", option("branch", branch), requester.unwrap_or_default())
        }
        ReadInbox => "inbox".into(),
        ReadInboxCursor => "inbox --json".into(),
        WaitForInbox => "inbox --wait".into(),
        ListAgents => "agents".into(),
        PutArtifact => "artifact put --kind file --file FILE".into(),
        GetArtifact { id } => format!("artifact get {}", shell_word(id)),
        SaveArtifact { id } => format!("artifact get {} --out FILE", shell_word(id)),
        CreateChain => "chain create --help".into(),
        ListChains => "chain list".into(),
        ShowChain { id } => format!("chain show {id}"),
        FinishChainStep { id, step } => format!("chain step {id} {step} --result RESULT"),
        RemoveChain { id } => format!("chain rm {id}"),
        ListResults => "result list".into(),
        ListQueue => "queue list".into(),
        PickUpQueueEntry => "queue pickup".into(),
        WaitForQueueEntry => "queue pickup --wait".into(),
        ListEvents => "event list".into(),
        ListNewestEvents => "event list --order desc".into(),
        ListRedactions => "event list --type event.redacted".into(),
        RedactSecret { id } => {
            format!("redact {} --note {}", shell_word(id), shell_word("It holds a secret"))
        }
        SaveRequest => "event list --type task.request --correlation-id ID --json".into(),
        Replay => "replay".into(),
        VerifyLog => "verify".into(),
        Rebuild => "rebuild".into(),
        Import { path } => format!("import {}", shell_word(path)),
        ValidateProof { id } => format!("proof validate --task-id {}", shell_word(id)),
        ListTokens => "token list".into(),
        OpenBoard => "board".into(),
        SetUpHarness => "setup".into(),
        Init => "init".into(),
        MakeKey => "init --make-key".into(),
        ListWorktrees => "worktree list".into(),
        Doctor => "doctor".into(),
    }
}

fn task_words(task: &str, step: &TaskStep) -> String {
    use TaskStep::*;
    let (verb, options) = match step {
        Get => ("get", String::new()),
        Status => ("status", String::new()),
        History => ("history", String::new()),
        Wait => ("wait", String::new()),
        Handoff => ("handoff", String::new()),
        Claim => ("claim", String::new()),
        Checkout => ("checkout", String::new()),
        CheckoutElsewhere => ("checkout", " DIR".into()),
        Renew(fence) => ("renew", fenced("", fence)),
        Submit(fence) => ("submit", fenced(" --note SUMMARY", fence)),
        ReplyReady(fence) => ("reply", fenced(" --status ready --note RESULT", fence)),
        AskQuestion(fence) => ("reply", fenced(" --status blocked --note QUESTION", fence)),
        AttachFile => ("reply", " --note TEXT --attach FILE".into()),
        AnswerQuestion => ("reply", " --note ANSWER".into()),
        ReadChange => ("diff", String::new()),
        RunChecks => ("verify", String::new()),
        Pass(number) => {
            ("verdict", format!(" --pass {}", number.map_or("ID".into(), criteria::id)))
        }
        Apply => ("apply", String::new()),
        Accept => ("accept", String::new()),
        Reject => ("reject", " --note REASON".into()),
        Retry => ("retry", String::new()),
        Keep => ("retry", " --keep".into()),
        Rebase => ("retry", " --rebase".into()),
        ApplyResolved => ("apply", " --resolved COMMIT".into()),
        Land => return format!("land {task}"),
        RaiseBudget => ("edit", " --budget-usd AMOUNT".into()),
        ForceOpen => ("retry", " --force".into()),
    };
    format!("task {verb} {task}{options}")
}

fn fenced(options: &str, fence: &Fence) -> String {
    match fence {
        Fence::None => options.to_owned(),
        Fence::Claim(claim) => format!("{options} --claim {}", shell_word(claim)),
        Fence::Withheld => format!("{options} --claim YOUR_CLAIM"),
    }
}
