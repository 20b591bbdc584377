//! Warnings about a request or an edit that the rules allow, but that was probably not meant.

use super::{
    criteria::{self, NewCriterion},
    edit::TaskTexts,
    names::excerpt,
    parties::one_of,
    task::Task,
};

/// Programs that run tests or builds, and whose names begin no English sentence.
const PROGRAMS: &str = "bash bazel bun bundle cargo cmake composer ctest deno dotnet eslint git \
    gradle grep jest mvn mypy node npm npx phpunit pnpm poetry pytest python python3 rake rspec \
    ruff sh tox tsc uv vitest yarn";
const COMMAND_STARTS: [&str; 9] = [
    "./",
    "go build",
    "go test",
    "go vet",
    "make check",
    "make lint",
    "make test",
    "mix test",
    "test -",
];
/// A criterion that goes on like this is a statement about the command.
const PROSE_WORDS: &str = "are can does has is must passes reports shows should succeeds the works";

/// A warning for each criterion to be judged that looks like a command to be run.
pub fn on_criteria(criteria: &[NewCriterion]) -> Vec<String> {
    let suspects = (1..).zip(criteria).filter(|(_, it)| !it.check && looks_like_command(&it.text));
    let warning = |(number, it): (usize, &NewCriterion)| {
        format!(
            "{} looks like a command, but somebody will judge it and nothing will run it. \
             To have {} run, give it as a check",
            criteria::id(number),
            excerpt(it.text.trim())
        )
    };
    suspects.map(warning).collect()
}

/// A warning if a task has checks, but no repository in which they could test anything.
pub fn on_checks_without_base(criteria: &[NewCriterion], has_base: bool) -> Option<String> {
    let warning = "the task has a check and no base commit, so it can take no patch, \
                   and the check will run in an empty directory";
    (!has_base && criteria.iter().any(|it| it.check)).then(|| warning.to_owned())
}

/// The criteria of `before` that `after` lacks, each in words.
pub fn dropped_criteria(before: &[NewCriterion], after: &[NewCriterion]) -> Vec<String> {
    let is_kept = |old: &NewCriterion| {
        after.iter().any(|new| new.check == old.check && new.text.trim() == old.text.trim())
    };
    let described = |old: &NewCriterion| {
        format!("the {} {}", if old.check { "check" } else { "criterion" }, excerpt(&old.text))
    };
    before.iter().filter(|old| !is_kept(old)).map(described).collect()
}

/// A warning of each gate or need of `old` that its successor lacks. Each task comes with its texts,
/// and with the numbers of the tasks that it needs.
pub fn on_successor(
    (old, old_texts, old_needs): (&Task, &TaskTexts, &[u64]),
    (new, new_texts, new_needs): (&Task, &TaskTexts, &[u64]),
) -> Option<String> {
    let mut lacking = dropped_criteria(&old_texts.criteria, &new_texts.criteria);
    let needs = old_needs.iter().filter(|number| !new_needs.contains(number));
    lacking.extend(needs.map(|number| format!("the need of task {number}")));
    if new.reviewers.is_empty() && !old.reviewers.is_empty() {
        lacking.push(format!("the review by {}", one_of(&old.reviewers)));
    }
    lacking.extend(
        old.lander.iter().filter(|_| new.lander.is_none()).map(|it| format!("the lander {it}")),
    );
    if new.budget_usd.is_none() {
        lacking.extend(old.budget_usd.map(|budget| format!("the budget of {budget}")));
    }
    (!lacking.is_empty()).then(|| {
        format!(
            "task {} replaces task {}, and lacks what that had: {}. Edit it to add them",
            new.number,
            old.number,
            lacking.join("; ")
        )
    })
}

fn looks_like_command(text: &str) -> bool {
    let text = text.trim().trim_start_matches("$ ").trim_matches('`');
    let is_among = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
    let starts_right = text.split_whitespace().next().is_some_and(|word| is_among(PROGRAMS, word))
        || COMMAND_STARTS.iter().any(|start| text.starts_with(start));
    starts_right
        && !text.split_whitespace().any(|word| is_among(PROSE_WORDS, word.trim_end_matches('.')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_told_from_a_sentence() {
        for text in
            ["npm test", "`cargo test -q`", "pytest", "./check.sh", "go test ./...", "$ make test"]
        {
            assert!(looks_like_command(text), "{text}");
        }
        for text in ["Errors name the field", "make it fast", "node 20 is supported", "go home", ""]
        {
            assert!(!looks_like_command(text), "{text}");
        }
    }
}
