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
    /// The opinions of the check since somebody other than the holder last saw it pass.
    of_check: Vec<(Voice, Grade)>,
    of_plain: Vec<(Voice, Grade)>,
}

impl Gate {
    pub fn hear(&mut self, criterion: Criterion, voice: Voice, grade: Grade) {
        match criterion {
            Criterion::Check => self.of_check.push((voice, grade)),
            Criterion::Plain => self.of_plain.push((voice, grade)),
        }
    }

    pub fn record(&mut self, run: Run) {
        if run.passes && !run.is_holders && run.merge.is_none() {
            self.of_check.clear();
        }
        self.runs.push(run);
    }

    /// Whether the criterion is passing for the delivery itself.
    pub fn passes(&self, criterion: Criterion) -> bool {
        match criterion {
            Criterion::Plain => outcome(&self.of_plain) == Pass,
            Criterion::Check => !self.needs_run() && self.opinion_of_check() == Pass,
        }
    }

    /// Whether a verdict has failed a criterion, so that the delivery is due to go back.
    pub fn has_failed(&self) -> bool {
        let mut verdicts = self.runs.iter().filter(|run| !run.is_holders);
        let on_delivery = verdicts.clone().rfind(|run| run.merge.is_none());
        let has_failed_run = self.open_failures().any(|run| !run.is_holders);
        let check = match on_delivery.or(verdicts.next_back()) {
            Some(last) if has_failed_run => !last.passes,
            _ => self.opinion_of_check() == Fail,
        };
        check || outcome(&self.of_plain) == Fail
    }

    /// Whether a run has failed, and only another can pass the check.
    pub fn needs_run(&self) -> bool {
        self.open_failures().next().is_some()
    }

    /// Whether the check has passed on the delivery, and has since failed on a merge.
    pub fn has_pass_beside_failed_merge(&self) -> bool {
        let failed_on_merge =
            self.runs.last().is_some_and(|run| run.merge.is_some() && !run.passes);
        failed_on_merge && self.passes(Criterion::Check)
    }

    fn last_pass(&self) -> Option<usize> {
        self.runs.iter().rposition(|run| run.passes && !run.is_holders && run.merge.is_none())
    }

    /// A pass on the delivery makes up for its earlier failures, and for those on any merge.
    fn open_failures(&self) -> impl Iterator<Item = &Run> {
        let last_pass = self.last_pass();
        let later = self.runs[last_pass.unwrap_or(0)..].iter();
        later.filter(move |run| !run.passes && (run.merge.is_none() || last_pass.is_none()))
    }

    fn opinion_of_check(&self) -> Grade {
        if self.last_pass().is_none() {
            return outcome(&self.of_check);
        }
        let firm = Vec::from_iter(self.of_check.iter().copied().filter(|it| it.1 != Unknown));
        if outcome(&firm) == Fail { Fail } else { Pass }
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
