//! Whether the findings for a task's criteria count for its current delivery.

use super::{
    criteria::{Criterion, Gap, Grade, Latest, Standing, id},
    error::{Error, Result},
    names::excerpt,
    next_step::TaskStep,
    phrase::phrase,
    task::Task,
};

impl Task {
    pub fn standing(&self, latest: Option<&Latest>) -> Standing {
        match latest {
            None => Standing::Missing,
            Some(latest) if self.delivery.is_none() || latest.delivery != self.delivery => {
                Standing::Stale
            }
            Some(Latest { only_for: tree @ Some(_), .. }) if *tree != self.landed_tree => {
                Standing::Stale
            }
            Some(Latest { grade: Grade::Pass, .. }) => Standing::Passing,
            Some(Latest { grade: Grade::Fail, .. }) => Standing::Failing,
            Some(Latest { grade: Grade::Unknown, .. }) => Standing::Unknown,
        }
    }

    pub fn gaps(&self) -> impl Iterator<Item = Gap> {
        let gap = |(number, criterion): (usize, &Criterion)| Gap {
            number,
            check: criterion.requirement.check,
            standing: self.standing(criterion.verdict.as_ref()),
        };
        (1..).zip(&self.criteria).map(gap).filter(|gap| gap.standing != Standing::Passing)
    }

    /// The number of the criterion that a caller names, in any letter case.
    pub fn criterion_number(&self, name: &str) -> Result<usize> {
        (1..=self.criteria.len())
            .find(|number| id(*number).eq_ignore_ascii_case(name.trim()))
            .ok_or_else(|| {
                let has = match self.criteria.len() {
                    0 => "none".to_owned(),
                    1 => "only AC1".to_owned(),
                    count => format!("AC1 to AC{count}"),
                };
                Error::invalid(
                    format!(
                        "task {} has no criterion {}: it has {has}",
                        self.number,
                        excerpt(name)
                    ),
                    phrase!["See them with ", TaskStep::Get.on(self.number), "."],
                )
            })
    }
}
