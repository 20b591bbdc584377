//! The line that stands for a goal.

/// Headings that say only what kind of text follows.
const EMPTY_HEADINGS: [&str; 6] =
    ["goal", "task", "summary", "description", "objective", "overview"];

/// The goal's first line that says something, without the marks of a Markdown heading.
pub fn title_of(goal: &str) -> &str {
    fn heading(line: &str) -> Option<&str> {
        line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' ').map(str::trim)
    }
    let is_empty = |text: &str| {
        EMPTY_HEADINGS.iter().any(|it| it.eq_ignore_ascii_case(text.trim_end_matches(':')))
    };
    let mut lines = goal.lines().map(str::trim).filter(|line| !line.is_empty());
    let first = lines.clone().next().unwrap_or_default();
    let line = lines.find(|line| !heading(line).is_some_and(is_empty)).unwrap_or(first);
    heading(line).unwrap_or(line)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_heading_is_a_title_only_if_it_says_something() {
        for (goal, title) in [
            ("\nFix it\nSoon", "Fix it"),
            ("# Goal\r\n\r\nFix it", "Fix it"),
            ("## Fix the login\nIt loops", "Fix the login"),
            ("#12 is wrong", "#12 is wrong"),
            ("# Task:", "Task:"),
            ("", ""),
        ] {
            assert_eq!(super::title_of(goal), title);
        }
    }
}
