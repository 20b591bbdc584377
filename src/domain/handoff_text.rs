//! The line that a person pastes from one agent into another to hand a task over.

use super::{names::Agent, phrase::option};

/// One line that is enough for an agent that has never heard of batonlog.
///
/// The line adds no backticks or dollar signs, so it is safe inside a shell's double quotes. It
/// ends with the command, so that no punctuation is copied along with the command.
pub fn line(id: &str, addressee: Option<&Agent>, claim_command: &str) -> String {
    let (who, name) = match addressee {
        Some(agent) => (format!(" as {agent}"), String::new()),
        None => (String::new(), format!(", adding {} and your own name", option("agent"))),
    };
    format!(
        "Open batonlog task {id}{who}. To claim it and read what to do and how to deliver, \
         run this in a shell{name}: {claim_command}"
    )
}

/// The task's id if `text` holds a pasted line, however it was wrapped or quoted.
///
/// Another tool's line is read too, if it differs only in the tool's name.
pub fn task_in(text: &str) -> Option<String> {
    let words: Vec<_> = text.split_whitespace().collect();
    let opens = |at: &usize| {
        words[*at].to_ascii_lowercase().ends_with("open")
            && words[at + 2].eq_ignore_ascii_case("task")
    };
    let openings = (0..words.len().saturating_sub(3)).filter(opens);
    let start = openings.min_by_key(|at| !words[at + 1].eq_ignore_ascii_case("batonlog"))?;
    let rest = words[start + 3..].join(" ");
    let end = [" as ", ". "].iter().filter_map(|mark| rest.find(mark)).min().unwrap_or(rest.len());
    Some(rest[..end].trim_end_matches(['.', '"', '\'', '`']).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_id_is_found_in_a_pasted_line() {
        let named =
            line("task_a.b_1", Some(&Agent::trusted("w")), "batonlog task claim task_a.b_1");
        for text in [
            named.clone(),
            line("task_a.b_1", None, "batonlog task claim task_a.b_1"),
            format!("> \"{}\"\r\n", named.replace(' ', "\n  ")),
            "Open OtherTool task task_a.b_1 as w. Claim it.".into(),
            format!("Please open the task below. {named}"),
            "open batonlog task task_a.b_1.".into(),
        ] {
            assert_eq!(task_in(&text).as_deref(), Some("task_a.b_1"), "{text}");
        }
        assert_eq!(task_in("task_a.b_1"), None);
    }
}
