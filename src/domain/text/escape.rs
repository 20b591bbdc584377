//! Escaping untrusted text, so that a terminal displays it and does not interpret it.

use unicode_width::UnicodeWidthChar;

/// The start of a text's first line, at most `columns` wide.
pub fn preview(text: &str, columns: usize) -> String {
    let text = text.trim();
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(1).max(1);
        used <= columns && !matches!(c, '\n' | '\r')
    };
    let start: String =
        text.chars().take_while(fits).map(|c| if c == '\t' { ' ' } else { c }).collect();
    if start.len() < text.len() { start + "…" } else { start }
}

/// `text` on one line, with every character that could control a terminal escaped.
pub fn escape(text: &str) -> String {
    escape_except(text, &[], |c| c.escape_default().to_string())
}

/// The lines of `text`, each escaped and indented.
pub fn indented(text: &str, indent: &str) -> String {
    let line = |line: &str| match escape_except(line, &['\t'], |c| c.escape_default().to_string()) {
        line if line.is_empty() => "\n".to_owned(),
        line => format!("{indent}{line}\n"),
    };
    text.lines().map(line).collect()
}

/// Equivalent JSON, with every character that could control a terminal written as a `\u` escape.
pub fn escape_in_json(json: &str) -> String {
    escape_except(json, &['\n'], |c| format!("\\u{:04x}", u32::from(c)))
}

fn escape_except(text: &str, kept: &[char], escape_char: fn(char) -> String) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        // Unicode's bidirectional overrides and isolates can change the order in which a line is
        // displayed.
        let is_control =
            c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if is_control && !kept.contains(&c) { out.push_str(&escape_char(c)) } else { out.push(c) }
    }
    out
}
