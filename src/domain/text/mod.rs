//! Text on its way in, and on its way out.

mod decode;
mod escape;

pub use self::{
    decode::decode,
    escape::{escape, escape_in_json, indented, preview},
};
