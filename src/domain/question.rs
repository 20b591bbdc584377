//! Telling a launched agent's question from its answer.

/// An agent that cannot go on begins its last message with this.
pub const MARKER: &str = "BLOCKED:";

/// The question in an agent's last message, if it is one. Models often set the marker in bold or as a
/// heading.
pub fn question_in(message: &str) -> Option<&str> {
    let unstyled = message.trim_start_matches(|c: char| c.is_whitespace() || "*#`".contains(c));
    let rest = unstyled.strip_prefix(MARKER).or_else(|| unstyled.strip_prefix("BLOCKED**:"))?;
    let question = rest.strip_prefix("** ").unwrap_or(rest).trim();
    Some(if question.is_empty() { MARKER } else { question })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_message_that_begins_with_the_marker_is_a_question() {
        for (message, question) in [
            ("BLOCKED: Which port?\n\nBoth are free.", Some("Which port?\n\nBoth are free.")),
            ("\n**BLOCKED:** Which port?", Some("Which port?")),
            ("## **BLOCKED**: *Which* port?", Some("*Which* port?")),
            ("BLOCKED:", Some("BLOCKED:")),
            ("Blocked: the bad addresses, as asked.", None),
            ("Done. It prints BLOCKED: for a bad address.", None),
        ] {
            assert_eq!(question_in(message), question, "{message}");
        }
    }
}
