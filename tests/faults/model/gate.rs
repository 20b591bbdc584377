//! What the findings on one delivery add up to.

use Grade::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Criterion {
    Check,
    /// A criterion with no command.
    Plain,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grade {
    Pass,
    Fail,
    Unknown,
}

/// Who gave an opinion.
#[derive(Clone, Copy, PartialEq)]
pub enum Voice {
    Requester,
    Reviewer(&'static str),
    /// Anybody but the holder, when the task names no reviewers.
    Anybody,
}

#[derive(Clone, Copy)]
pub struct Run {
    pub passes: bool,
    pub is_holders: bool,
    /// The merged tree, known by how many patches had been applied. `None` for the delivered one.
    pub merge: Option<usize>,
}

/// The findings on the latest delivery. Opinions that do not count are not kept.
#[derive(Clone, Default)]
pub struct Gate {
    runs: Vec<Run>,
    /// Each with the number of runs that came before it.
    of_check: Vec<(usize, Voice, Grade)>,
    of_plain: Vec<(Voice, Grade)>,
    pub could_not_run: bool,
}

impl Gate {
    pub fn hear(&mut self, criterion: Criterion, voice: Voice, grade: Grade) {
        match criterion {
            Criterion::Check => self.of_check.push((self.runs.len(), voice, grade)),
            Criterion::Plain => self.of_plain.push((voice, grade)),
        }
    }

    pub fn record(&mut self, run: Run) {
        self.runs.push(run);
    }

    /// Whether the criterion is passing for the delivery itself.
    pub fn passes(&self, criterion: Criterion) -> bool {
        self.passes_for(criterion, None)
    }

    /// Whether the criterion is passing for an apply of the merged tree `landing`.
    pub fn passes_for(&self, criterion: Criterion, landing: Option<usize>) -> bool {
        match criterion {
            Criterion::Plain => outcome(&self.of_plain) == Pass,
            Criterion::Check => {
                self.open_failures(landing).is_empty() && self.opinion_of_check(landing) == Pass
            }
        }
    }

    /// Whether a verdict has failed a criterion, so that the delivery is due to go back.
    pub fn has_failed(&self) -> bool {
        let mut verdicts = self.runs.iter().filter(|run| !run.is_holders);
        let on_delivery = verdicts.clone().rfind(|run| run.merge.is_none());
        let has_failed_run = self.open_failures(None).iter().any(|run| !run.is_holders);
        let check = match on_delivery.or(verdicts.next_back()) {
            Some(last) if has_failed_run => !last.passes,
            _ => self.opinion_of_check(None) == Fail,
        };
        (check && !self.has_passed_since()) || outcome(&self.of_plain) == Fail
    }

    /// Whether the latest word on the check is a run that counts and passed, on whichever tree.
    fn has_passed_since(&self) -> bool {
        let last = self.runs.iter().rposition(|run| !run.passes || !run.is_holders);
        last.is_some_and(|place| {
            let is_later_word =
                |(runs, _, grade): &(usize, Voice, Grade)| *runs > place && *grade != Unknown;
            self.runs[place].passes && !self.of_check.iter().any(is_later_word)
        })
    }

    /// Whether a run has failed, and only another can pass the check.
    pub fn needs_run(&self) -> bool {
        !self.open_failures(None).is_empty()
    }

    /// Whether the check has passed on the delivery, and has since failed on a merge.
    pub fn has_pass_beside_failed_merge(&self) -> bool {
        let failed_on_merge =
            self.runs.last().is_some_and(|run| run.merge.is_some() && !run.passes);
        failed_on_merge && self.passes(Criterion::Check)
    }

    /// Whether the check could not be run, so that only the requester's opinion can pass it.
    pub fn was_not_run(&self) -> bool {
        self.could_not_run && self.last_pass(&[None]).is_none()
    }

    /// The place of the last passing run on one of these trees that was not the holder's.
    fn last_pass(&self, trees: &[Option<usize>]) -> Option<usize> {
        self.runs
            .iter()
            .rposition(|run| run.passes && !run.is_holders && trees.contains(&run.merge))
    }

    fn open_failures(&self, landing: Option<usize>) -> Vec<Run> {
        let (on_either, on_landing) =
            (self.last_pass(&[None, landing]), self.last_pass(&[landing]));
        let is_open = |(place, run): &(usize, &Run)| match run.merge {
            _ if run.passes => false,
            None => on_either < Some(*place),
            merge if merge == landing => on_landing < Some(*place),
            Some(_) => on_either.is_none(),
        };
        self.runs.iter().enumerate().filter(is_open).map(|(_, run)| *run).collect()
    }

    /// After a run has passed, only a later `FAIL` matters.
    fn opinion_of_check(&self, landing: Option<usize>) -> Grade {
        let last_pass = self.last_pass(&[None, landing]);
        let matters = |(runs, _, grade): &&(usize, Voice, Grade)| {
            last_pass.is_none_or(|place| *runs > place && *grade != Unknown)
        };
        let opinions = Vec::from_iter(self.of_check.iter().filter(matters).map(|it| (it.1, it.2)));
        match outcome(&opinions) {
            Unknown if last_pass.is_some() => Pass,
            grade => grade,
        }
    }
}

fn outcome(opinions: &[(Voice, Grade)]) -> Grade {
    let last_word = |voice: Voice| {
        opinions.iter().rfind(|it| it.0 == voice && it.1 != Unknown).map(|(_, grade)| *grade)
    };
    let says = |grade| opinions.iter().any(|(voice, _)| last_word(*voice) == Some(grade));
    match (opinions.last(), last_word(Voice::Requester)) {
        (Some((Voice::Anybody, grade)), _) => *grade,
        (_, Some(grade)) => grade,
        _ if says(Fail) => Fail,
        _ if says(Pass) => Pass,
        _ => Unknown,
    }
}
