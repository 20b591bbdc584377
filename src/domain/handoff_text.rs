//! Text to paste: the line from one agent to another, and the parts of printed commands.

use super::names::Agent;

pub const UNTOLD_TOKEN: &str = "YOUR_CLAIM";
const OPENINGS: [&str; 2] = ["open batonlog task ", "open mempalace task "];

/// One line that is enough for an agent that has never heard of batonlog.
///
/// It has no backticks or dollar signs of its own, so it is safe between a shell's double quotes,
/// and it ends with the command, so no punctuation sticks to that.
pub fn line(id: &str, addressee: Option<&Agent>, claim_command: &str) -> String {
    let (who, name) = match addressee {
        Some(agent) => (format!(" as {agent}"), ""),
        None => (String::new(), ", adding --agent and your own name"),
    };
    format!(
        "Open batonlog task {id}{who}. To claim it and read what to do and how to deliver, \
         run this in a shell{name}: {claim_command}"
    )
}

/// The command `words`, for `agent` to run.
pub fn command(words: &str, agent: Option<&Agent>) -> String {
    let Some(agent) = agent else { return format!("batonlog {words}") };
    // After a space, a name that begins with a hyphen would be read as an option.
    let gap = if agent.starts_with('-') { '=' } else { ' ' };
    format!("batonlog {words} --agent{gap}{}", shell_word(agent))
}

/// The task's id if `text` holds a pasted line, however it was wrapped or quoted.
pub fn task_in(text: &str) -> Option<String> {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let lower = text.to_ascii_lowercase();
    let start = OPENINGS.iter().find_map(|opening| Some(lower.find(opening)? + opening.len()))?;
    let rest = &text[start..];
    let end = [" as ", ". "].iter().filter_map(|mark| rest.find(mark)).min().unwrap_or(rest.len());
    Some(rest[..end].trim_end_matches(['.', '"', '\'', '`']).to_owned())
}

/// The words after `batonlog` by which a holder delivers task `number`.
pub fn delivery(number: u64, has_repository: bool, token: Option<&str>) -> String {
    let token = token.map(|token| format!(" --claim {token}")).unwrap_or_default();
    if has_repository {
        format!("task submit {number} --note SUMMARY{token}")
    } else {
        format!("task reply {number} --status ready --note RESULT{token}")
    }
}

/// The fencing token for a command that is printed to anyone who looks at a task.
///
/// After a second claim, the one who looks may be the very process that the token must keep out.
pub fn token(claim: &str, claims: u32) -> String {
    if claims > 1 { UNTOLD_TOKEN.to_owned() } else { shell_word(claim) }
}

/// `text` as one word of a POSIX shell's command line.
pub fn shell_word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-./:@%+,".contains(c)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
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
            "Open MemPalace task task_a.b_1 as w. Claim it.".into(),
            "open batonlog task task_a.b_1.".into(),
        ] {
            assert_eq!(task_in(&text).as_deref(), Some("task_a.b_1"), "{text}");
        }
        assert_eq!(task_in("task_a.b_1"), None);
    }
}
