//! Creating a task. A hand-off, a chain's step, a queue entry and a raw request all come here.

use crate::domain::{
    criteria::{self, NewCriterion, Requirement},
    detail::Detail,
    drafts::DELEGATION_ROOM,
    effect::Effect,
    error::{Code, Error, Result},
    event::{Draft, Status},
    event_type::EventType,
    kind::Kind,
    limits,
    money::Usd,
    names::{Agent, CommitId, Name, TaskId},
    needs,
    parties::Parties,
    phrase::{option, phrase},
    request,
    span::Span,
    tags,
    task::{State, Step, Task},
    task_lookup::TaskLookup,
};

const QUEUE_ROOM: &str = "queue";
/// How many random ids to try. Each ends in 32 random bits, so even a second try is rare.
const ID_TRIES: usize = 100;

/// What a requester asks for.
pub struct TaskRequest<'a> {
    pub requester: &'a Agent,
    pub project: &'a Name,
    pub text: RequestText<'a>,
    pub parties: Parties,
    pub branch: Option<&'a Name>,
    pub base_commit: Option<&'a CommitId>,
    /// The id to use, instead of one made from the goal.
    pub chosen_id: Option<&'a TaskId>,
    pub priority: Option<i32>,
    pub max_attempts: Option<u32>,
    pub budget_usd: Option<Usd>,
    /// The tasks that must be done first, as the caller names them.
    pub needs: &'a [String],
    pub tags: &'a [Name],
    /// The plan that asks for it, and its name there.
    pub plan: Option<(&'a Name, &'a str)>,
    /// The task that this one replaces, as the caller names it.
    pub supersedes: Option<&'a str>,
}

/// A task's text. Its parts depend on the kind of task.
pub enum RequestText<'a> {
    HandOff { goal: &'a str, done: &'a str, criteria: &'a [NewCriterion] },
    ChainStep { prompt: &'a str, done: &'a str, title: Option<&'a str>, step: Step },
    QueueEntry { label: &'a str, description: &'a str, payload: Option<&'a str> },
}

/// The request to append, and the task that must be superseded after it.
pub struct Creation {
    pub request: Draft,
    pub replaced: Option<Task>,
}

impl<'a> TaskRequest<'a> {
    /// A request with no addressee, no repository, no needs and the default options.
    pub fn new(requester: &'a Agent, project: &'a Name, text: RequestText<'a>) -> Self {
        Self {
            requester,
            project,
            text,
            parties: Parties::default(),
            branch: None,
            base_commit: None,
            chosen_id: None,
            priority: None,
            max_attempts: None,
            budget_usd: None,
            needs: &[],
            tags: &[],
            plan: None,
            supersedes: None,
        }
    }

    /// Checks the request and builds its event. `random` supplies the suffix that makes the id
    /// unique.
    pub fn decide(
        &self,
        log: &dyn TaskLookup,
        random: &dyn Fn() -> Result<String>,
    ) -> Result<Creation> {
        self.check()?;
        let id = self.id(log, random)?;
        let replaced = self.supersedes.map(|name| log.find_task(name)).transpose()?;
        let mut draft = self.text.draft(request::stream_of(self.project), self.requester.clone());
        mark_as_request(&mut draft, log.next_task_number()?, self.project.clone());
        (draft.correlation_id, draft.status) = (Some(id), Some(Status::Open));
        (draft.branch, draft.base_commit) = (self.branch.cloned(), self.base_commit.cloned());

        let mut waits = false;
        for need in self.find_needs(log, replaced.as_ref())? {
            draft.detail.needs.push(need.id.clone());
            waits |= !needs::latest_successor(log, need)?.state.is_done();
        }
        // While the task waits, its request goes to nobody, so its addressee is kept in the detail.
        if waits {
            (draft.detail.state, draft.detail.addressee) =
                (Some(State::Waiting), self.parties.addressees.first().cloned());
        } else {
            draft.send_to(&self.parties.addressees);
        }
        self.name_parties(&mut draft.detail)?;
        draft.detail.tags = tags::checked(self.tags)?;
        if let Some((plan, name)) = self.plan {
            (draft.detail.plan, draft.topic) = (Some(plan.clone()), Some(plan.clone()));
            draft.detail.label = Some(request::write_section(&mut draft.body, "Name", name));
        }
        draft.detail.priority = self.priority.filter(|priority| *priority != 0);
        draft.detail.max_attempts = self.max_attempts.or(draft.detail.max_attempts);
        draft.detail.budget_usd = self.budget_usd;
        if let Some(replaced) = &replaced {
            (draft.detail.step, draft.detail.supersedes) =
                (replaced.step.clone(), Some(replaced.id.clone()));
        }
        Ok(Creation { request: draft, replaced })
    }

    fn check(&self) -> Result<()> {
        self.text.check()?;
        check_max_attempts(self.max_attempts)
    }

    fn name_parties(&self, detail: &mut Detail) -> Result<()> {
        let Parties { addressees, reviewers, lander } = &self.parties;
        if addressees.len() > 1 {
            detail.addressees.clone_from(addressees);
        }
        (detail.reviewers, detail.lander) = (reviewers.clone(), lander.clone());
        if criteria::needs_done_as_criterion(reviewers, detail.criteria.iter().map(|it| it.check)) {
            detail.criteria.extend(detail.done.map(|text| Requirement { text, check: false }));
        }
        limits::check_count("criteria", detail.criteria.len(), limits::LIST_ITEMS)
    }

    fn id(&self, log: &dyn TaskLookup, random: &dyn Fn() -> Result<String>) -> Result<TaskId> {
        if let Some(id) = self.chosen_id {
            return check_chosen_id(log, id).map(|()| id.clone());
        }
        let subject = match &self.text {
            RequestText::HandOff { goal, .. } => {
                self.plan.map_or(*goal, |(_, name)| name).to_owned()
            }
            RequestText::QueueEntry { description, .. } => description.to_string(),
            RequestText::ChainStep { step, .. } => format!("{} {}", step.chain, step.number),
        };
        for _ in 0..ID_TRIES {
            let id = request::task_id(&subject, &random()?);
            if log.task_with_id(&id)?.is_none() {
                return Ok(id);
            }
        }
        let message = "every random id that was tried for the task is in use";
        Err(Error::new(Code::AlreadyExists, message, "Check the system's random numbers."))
    }

    fn find_needs(&self, log: &dyn TaskLookup, replaced: Option<&Task>) -> Result<Vec<Task>> {
        limits::check_count("needs", self.needs.len(), limits::LIST_ITEMS)?;
        // A task that replaces a chain's step takes its place, after the step before it.
        let mut found = match replaced.filter(|task| task.step.is_some()) {
            Some(step) => needs::of(log, step)?,
            None => Vec::new(),
        };
        for name in self.needs {
            let need = log.find_task(name).map_err(|error| error.about(option("needs")))?;
            if found.iter().all(|earlier| earlier.number != need.number) {
                found.push(need);
            }
        }
        limits::check_count("needs", found.len(), limits::LIST_ITEMS)?;
        // Tasks that needed the old task will need this one, so this one must not wait for any of
        // them.
        if let Some(Task { number, .. }) = replaced
            && needs::lead_to(log, found.clone(), *number)?
        {
            return Err(Error::invalid(
                format!("the task cannot both replace task {number} and wait for it"),
                phrase!["Leave out the ", option("needs"), " that leads to it."],
            ));
        }
        Ok(found)
    }
}

/// Turns a raw `task.request` event into the request for task `number`.
///
/// The task's id is the event's correlation id. It is not checked as a chosen id is, because other
/// tools' scripts choose their own.
pub fn adopt_raw_request(number: u64, mut draft: Draft) -> Draft {
    let (goal, done) = request::read_goal(&draft.body);
    (draft.detail.goal, draft.detail.done) = (Some(goal), Some(done));
    let project = request::project_of(&draft.stream);
    mark_as_request(&mut draft, number, project);
    draft
}

/// Checks all of a chain's prompts before any step is created.
pub fn check_chain(prompts: &[&str]) -> Result<()> {
    if prompts.is_empty() {
        let hint = phrase![
            "Give each with ",
            option("step"),
            " PROMPT, or all with ",
            option("steps-file"),
            " FILE."
        ];
        return Err(Error::invalid("the chain has no steps", hint));
    }
    limits::check_count("steps", prompts.len(), limits::CHAIN_STEPS)?;
    match prompts.iter().position(|prompt| prompt.trim().is_empty()) {
        Some(blank) => Err(Error::invalid(
            format!("the prompt of step {} is empty", blank + 1),
            "Say what each step should do.",
        )),
        None => Ok(()),
    }
}

impl RequestText<'_> {
    fn check(&self) -> Result<()> {
        match *self {
            Self::HandOff { goal, done, criteria } => {
                request::check_not_blank("the goal", "goal", goal)?;
                request::check_not_blank("the definition of done", "done", done)?;
                check_criteria(criteria)
            }
            // `check_chain` has checked every step's prompt.
            Self::ChainStep { .. } => Ok(()),
            Self::QueueEntry { label, description, payload } => {
                if label.trim().is_empty() {
                    let hint = phrase!["Give one with ", option("type"), ", such as run-tests."];
                    return Err(Error::invalid("the type is empty", hint));
                }
                request::check_not_blank("the description", "description", description)?;
                payload.map_or(Ok(()), check_payload)
            }
        }
    }

    /// Builds the request's event. The body holds the text, and the detail holds the span of each
    /// part.
    fn draft(&self, stream: Name, requester: Agent) -> Draft {
        let (mut body, mut detail, mut room) = (String::new(), Detail::default(), DELEGATION_ROOM);
        let (goal, done) = match self {
            Self::HandOff { goal, done, criteria } => {
                let spans = request::write_goal(&mut body, goal, done);
                detail.criteria = write_criteria(&mut body, criteria);
                spans
            }
            Self::ChainStep { prompt, done, title, step } => {
                let spans = request::write_goal(&mut body, prompt, done);
                detail.label = title.map(|title| request::write_section(&mut body, "Title", title));
                (detail.kind, detail.step) = (Some(Kind::ChainStep), Some(step.clone()));
                spans
            }
            Self::QueueEntry { label, description, payload } => {
                let goal = Span::push(&mut body, description);
                detail.label = Some(request::write_section(&mut body, "Type", label));
                detail.payload = payload.map(|it| request::write_section(&mut body, "Payload", it));
                (detail.kind, room) = (Some(Kind::QueueEntry), QUEUE_ROOM);
                (goal, Span::default())
            }
        };
        (detail.goal, detail.done) = (Some(goal), Some(done));
        Draft { body, detail, ..Draft::new(EventType::REQUEST, stream, room, requester) }
    }
}

fn mark_as_request(draft: &mut Draft, number: u64, project: Name) {
    draft.effect = Some(Effect::Requested);
    draft.detail.task = Some(number);
    draft.detail.state = Some(State::Open);
    draft.detail.project = Some(project);
    draft.detail.max_attempts = Some(Task::DEFAULT_MAX_ATTEMPTS);
}

/// Adds a section for each criterion to an event's body.
pub(super) fn write_criteria(body: &mut String, criteria: &[NewCriterion]) -> Vec<Requirement> {
    let write = |(number, NewCriterion { text, check }): (usize, &NewCriterion)| {
        let heading =
            format!("{} {}", if *check { "Check" } else { "Criterion" }, criteria::id(number));
        Requirement { text: request::write_section(body, &heading, text), check: *check }
    };
    (1..).zip(criteria).map(write).collect()
}

pub(super) fn check_max_attempts(most: Option<u32>) -> Result<()> {
    if most == Some(0) {
        let message = phrase![option("max-attempts"), " 0 would let nobody claim the task"];
        return Err(Error::invalid(message, "Give 1 or more."));
    }
    Ok(())
}

pub(super) fn check_criteria(criteria: &[NewCriterion]) -> Result<()> {
    limits::check_count("criteria", criteria.len(), limits::LIST_ITEMS)?;
    for (number, NewCriterion { text, check }) in (1..).zip(criteria) {
        let id = criteria::id(number);
        request::check_not_blank(&id, if *check { "check" } else { "criterion" }, text)?;
        if *check && text.contains('\0') {
            let message = format!("the command of {id} has a NUL");
            return Err(Error::invalid(message, "No shell could run it. Remove the NUL."));
        }
    }
    Ok(())
}

fn check_payload(payload: &str) -> Result<()> {
    serde_json::from_str::<serde::de::IgnoredAny>(payload).map(drop).map_err(|cause| {
        let hint = r#"Give any JSON value, such as {"files": ["a.rs"]}."#;
        Error::invalid(format!("the payload is not valid JSON: {cause}"), hint)
    })
}

fn check_chosen_id(log: &dyn TaskLookup, id: &TaskId) -> Result<()> {
    request::check_chosen_id(id)?;
    match log.task_with_id(id)? {
        None => Ok(()),
        Some(task) => Err(Error::new(
            Code::AlreadyExists,
            format!("task {} already has the id {id}", task.number),
            phrase![
                "Choose another ",
                option("id"),
                ". To make a repeated command harmless, give it a ",
                option("key"),
                "."
            ],
        )),
    }
}
