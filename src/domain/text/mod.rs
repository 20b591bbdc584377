//! Decoding input text, and escaping and quoting text for output.

mod decode;
mod escape;
mod shell;
mod title;
mod typos;

#[allow(unused_imports, reason = "only Windows uses the second")]
pub use self::shell::{posix_word, windows_word};
pub use self::{
    decode::decode,
    escape::{escape, escape_in_json, indented, preview},
    title::title_of,
    typos::nearest_word,
};
