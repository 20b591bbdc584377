//! Editing an unfinished task.

use std::fmt::Display;

use super::{
    create::{check_criteria, check_max_attempts, write_criteria},
    guards::Case,
};
use crate::domain::{
    criteria::{left_to_review, needs_done_as_criterion},
    detail::Detail,
    edit::Edit,
    effect::Effect,
    error::{Error, Result},
    event::Draft,
    limits,
    names::Agent,
    parties::{Parties, leaves_no_reviewer},
    phrase::{option, phrase},
    request, tags,
    task::{State, Task},
    task_field::{self, TaskField},
};

impl Case<'_> {
    /// The edit itself leaves the task's state, its claim and its turn as they are. Where those must
    /// change, `engine_events::after_edit` gives the event that does it.
    pub(super) fn edit(&self, edit: &Edit) -> Result<Draft> {
        let task = self.task;
        let mut event = self.as_requester("edit", Effect::Edited, task.state)?;
        self.require_state("edit", !task.state.is_final())?;
        event.detail.edited = edit.fields();
        self.check_kind_allows(&event.detail.edited)?;
        self.check_needs_can_change(edit)?;
        check_max_attempts(edit.max_attempts)?;
        self.edit_parties(edit, &mut event.detail)?;
        event.body = summary(task, edit);
        write_texts(edit, &mut event)?;

        let detail = &mut event.detail;
        (detail.priority, detail.max_attempts) = (edit.priority, edit.max_attempts);
        detail.budget_usd = edit.budget_usd;
        detail.needs = edit.needs.iter().flat_map(|needs| needs.values().cloned()).collect();
        detail.tags = tags::checked(edit.tags.as_deref().unwrap_or_default())?;
        self.settle_review(edit, &mut event).map(|()| event)
    }

    fn check_kind_allows(&self, fields: &[TaskField]) -> Result<()> {
        let Task { number, kind, step, .. } = self.task;
        if kind.policy().is_queued && fields.iter().any(|field| *field != TaskField::Budget) {
            return Err(Error::invalid(
                format!("task {number} is a queue entry, so only its budget can be changed"),
                "Cancel it, and add another. The queue is picked up oldest first.",
            ));
        }
        if step.is_some() && fields.contains(&TaskField::Needs) {
            let message = format!("task {number} is a step of a chain, which sets what it needs");
            return Err(Error::invalid(message, "Leave its needs as they are."));
        }
        Ok(())
    }

    /// A task's needs decide its starting tree, and work that has begun rests on that tree.
    fn check_needs_can_change(&self, edit: &Edit) -> Result<()> {
        let task = self.task;
        let Some(needs) = &edit.needs else { return Ok(()) };
        limits::check_count("needs", needs.len(), limits::LIST_ITEMS)?;
        let is_idle = matches!(task.state, State::Waiting | State::Open | State::Failed);
        if is_idle && task.patch.is_none() && self.history.work_so_far(task)?.kept.is_none() {
            return Ok(());
        }
        let hint = phrase![
            "The work on it rests on the needs that it has. To start again with others, create a \
             task with ",
            option("supersedes"),
            format!(" {}.", task.number)
        ];
        Err(Error { hint, ..self.wrong_state("change the needs of") })
    }

    fn edit_parties(&self, edit: &Edit, detail: &mut Detail) -> Result<()> {
        let task = self.task;
        let current: Vec<_> = task.addressees().cloned().collect();
        let Parties { addressees, reviewers, lander } = Parties::new(
            edit.addressees.as_ref().unwrap_or(&current),
            edit.reviewers.as_ref().unwrap_or(&task.reviewers),
            edit.lander.as_ref().unwrap_or(&task.lander).as_ref(),
        )?;
        let stays = |holder: &&Agent| match task.state {
            State::Ready => true,
            State::Claimed | State::Blocked => {
                addressees.is_empty()
                    || addressees.iter().any(|it| it == *holder || it.is_everyone())
            }
            State::Waiting | State::Open | State::Failed => false,
            State::Applied | State::Completed | State::Cancelled | State::Superseded => false,
        };
        if let Some(holder) = task.holder().filter(stays)
            && leaves_no_reviewer(&reviewers, holder)
        {
            let message = format!("{holder} holds the task, and nobody may review their own work");
            return Err(
                Error::invalid(message, "Name another reviewer.").with("field", "reviewers")
            );
        }
        if edit.addressees.is_some() {
            detail.addressee = addressees.first().cloned();
            detail.addressees = if addressees.len() > 1 { addressees } else { Vec::new() };
        }
        detail.reviewers = edit.reviewers.as_ref().map(|_| reviewers).unwrap_or_default();
        detail.lander = edit.lander.as_ref().and(lander);
        Ok(())
    }

    /// Records whether the definition of done is a criterion from now on. If the edit opens the
    /// review of a delivery again, it is also sent to the reviewers.
    fn settle_review(&self, edit: &Edit, event: &mut Draft) -> Result<()> {
        let (task, detail) = (self.task, &mut event.detail);
        let reviewers = edit.reviewers.as_ref().unwrap_or(&task.reviewers);
        let are_checks: Vec<_> = match &edit.criteria {
            Some(criteria) => criteria.iter().map(|it| it.check).collect(),
            None => task.own_criteria().iter().map(|it| it.requirement.check).collect(),
        };
        detail.done_is_criterion = needs_done_as_criterion(reviewers, are_checks.iter().copied());
        let count = are_checks.len() + usize::from(detail.done_is_criterion);
        limits::check_count("criteria", count, limits::LIST_ITEMS)?;
        if task.state != State::Ready || reviewers.is_empty() {
            return Ok(());
        }
        let is_restated = detail.edited.iter().any(|field| field.is_judged_against());
        detail.review_settled = !is_restated && task.is_review_settled;
        if edit.reviewers.is_some() && !is_restated {
            let mut after = Task { reviewers: reviewers.clone(), ..task.clone() };
            after.set_done_as_criterion(detail.done_is_criterion);
            let gaps = self.history.findings(&after)?.gaps(&after);
            detail.review_settled = left_to_review(&gaps).is_none();
        }
        if !detail.review_settled && (is_restated || edit.reviewers.is_some()) {
            event.send_to(task.holder().into_iter().chain(reviewers));
        }
        Ok(())
    }
}

fn write_texts(edit: &Edit, Draft { body, detail, .. }: &mut Draft) -> Result<()> {
    if let Some(goal) = &edit.goal {
        request::check_not_blank("the goal", "goal", goal)?;
        detail.goal = Some(request::write_section(body, "Goal", goal));
    }
    if let Some(done) = &edit.done {
        request::check_not_blank("the definition of done", "done", done)?;
        detail.done = Some(request::write_section(body, "Definition of done", done));
    }
    if let Some(criteria) = &edit.criteria {
        check_criteria(criteria)?;
        detail.criteria = write_criteria(body, criteria);
    }
    Ok(())
}

/// One paragraph that says what changes. It quotes none of the old texts, so that redacting an
/// earlier version leaves no copy of it.
fn summary(task: &Task, edit: &Edit) -> String {
    fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
        let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
        if items.is_empty() { "none".to_owned() } else { items.join(", ") }
    }
    let is_now =
        |what: &str, new: String, old: String| format!("Its {what} is now {new}, and was {old}.");
    let are_now =
        |what: &str, new: String, old: String| format!("Its {what} are now {new}, and were {old}.");
    let texts: Vec<_> = edit.fields().into_iter().filter(|it| it.is_judged_against()).collect();
    let sentences = [
        (!texts.is_empty()).then(|| format!("Its {} changed.", task_field::listed(&texts))),
        edit.addressees
            .as_ref()
            .map(|new| are_now("addressees", list(new), list(task.addressees()))),
        edit.needs.as_ref().map(|new| {
            let numbers = new.keys().map(|number| format!("task {number}"));
            format!("Its needs are now {}.", list(numbers))
        }),
        edit.reviewers.as_ref().map(|new| are_now("reviewers", list(new), list(&task.reviewers))),
        edit.lander.as_ref().map(|new| is_now("lander", list(new), list(&task.lander))),
        edit.priority.map(|new| is_now("priority", new.to_string(), task.priority.to_string())),
        edit.max_attempts
            .map(|new| are_now("attempts", new.to_string(), task.max_attempts.to_string())),
        edit.budget_usd.map(|new| is_now("budget", new.to_string(), list(task.budget_usd))),
        edit.tags.as_ref().map(|new| format!("Its tags are now {}.", list(new))),
    ];
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
