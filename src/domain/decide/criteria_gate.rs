//! The gate: a delivery is applied or accepted only once every criterion has passed.

use serde_json::json;

use super::guards::Case;
use crate::domain::{
    criteria,
    error::{Code, Error, Result},
    event::Draft,
    phrase::{Phrase, option, override_advice, phrase},
    task::Task,
};

impl Case<'_> {
    /// Refuses an `apply` or `accept` event unless every criterion has a `PASS` verdict for the
    /// current delivery, or the command is forced.
    pub(super) fn gate(&self, verb: &str, mut event: Draft) -> Result<Draft> {
        let landed = Task { landed_tree: event.detail.tree.clone(), ..self.task.clone() };
        let (number, gaps) = (landed.number, landed.gaps().collect::<Vec<_>>());
        if gaps.is_empty() || self.command.force {
            event.detail.forced |= !gaps.is_empty();
            return Ok(event);
        }
        let (mut causes, mut hint, mut facts, mut steps) =
            (Vec::new(), Phrase::default(), Vec::new(), Vec::new());
        for (place, gap) in gaps.into_iter().enumerate() {
            let (id, step) = (criteria::id(gap.number), gap.step().on(number));
            causes.push(format!("{id} is {}", gap.standing));
            hint = phrase![hint, format!("{id}: "), step.clone(), ". "];
            facts.push(json!({"id": id, "standing": gap.standing, "command": null}));
            steps.push((format!("/criteria/{place}/command"), step));
        }
        let force = override_advice(phrase![
            " ",
            option("force"),
            " passes the gate, and the log records it."
        ]);
        let hint = phrase![hint, "The holder's own findings do not count.", force];
        let message = format!(
            "cannot {verb} task {number} until each criterion has a PASS for this delivery: {}",
            causes.join(", ")
        );
        let mut refusal = Error::new(Code::CriteriaNotMet, message, hint).with("criteria", facts);
        refusal.facts.steps = steps;
        Err(refusal)
    }
}
