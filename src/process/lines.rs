//! Passing a child's output on in whole lines.

use super::supervise::Sink;

const LINE_BYTES: usize = 8 << 20;

/// A sink that calls `receive` with whole lines, or with pieces of a line that is longer than
/// `LINE_BYTES`. So no credential is split between two calls, where masking would miss it.
pub fn by_lines(mut receive: impl FnMut(&[u8]) + Send + 'static) -> Sink {
    let mut unfinished = Vec::new();
    Box::new(move |bytes| {
        let line_end = bytes.iter().rposition(|byte| *byte == b'\n').map(|at| at + 1);
        let (lines, rest) = bytes.split_at(line_end.unwrap_or(bytes.len()));
        unfinished.extend(lines);
        if line_end.is_some() || bytes.is_empty() || unfinished.len() > LINE_BYTES {
            receive(&unfinished);
            unfinished = rest.to_vec();
        }
    })
}
