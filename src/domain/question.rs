//! Telling a launched agent's question from its answer.

/// An agent that cannot go on begins its last message with this.
pub const MARKER: &str = "BLOCKED:";
/// Markdown's marks for bold, italics and code.
const STYLES: [char; 3] = ['*', '_', '`'];

/// The question in an agent's last message, if it is one. Models often set the marker in bold or as a
/// heading.
pub fn question_in(message: &str) -> Option<&str> {
    let unstyled =
        message.trim_start_matches(|c: char| c.is_whitespace() || c == '#' || STYLES.contains(&c));
    let word = MARKER.trim_end_matches(':');
    let rest = unstyled.strip_prefix(word)?.trim_start_matches(STYLES).strip_prefix(':')?;
    // Marks that touch the question's first word are the question's own.
    let closed = rest.trim_start_matches(STYLES);
    let is_closed = closed.chars().next().is_none_or(char::is_whitespace);
    let question = if is_closed { closed } else { rest }.trim();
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
            ("`BLOCKED:` Which port?", Some("Which port?")),
            ("__BLOCKED__:`port` is unset", Some("`port` is unset")),
            ("BLOCKED:", Some("BLOCKED:")),
            ("Blocked: the bad addresses, as asked.", None),
            ("Done. It prints BLOCKED: for a bad address.", None),
        ] {
            assert_eq!(question_in(message), question, "{message}");
        }
    }
}
