//! What must hold for any input to our parsers. `fuzz/README.md` says how to run it at length.

mod agent_output;
mod files;
mod forgery;
mod imports;
mod log;
mod night;
mod receipt;
#[cfg(test)]
mod tests;
mod words;

/// Panics if a property fails, and says whether the parser accepted the input.
pub type Target = fn(&[u8]) -> bool;

/// The fuzz targets. Each has a folder of the same name in `fuzz/seeds`.
const TARGETS: [(&str, Target); 15] = [
    ("export", imports::export),
    ("forgery", forgery::forgery),
    ("mempalace", imports::mempalace),
    ("names", words::names),
    ("text", words::text),
    ("values", words::values),
    ("urls", words::urls),
    ("chain", files::chain),
    ("proof", files::proof),
    ("task_file", files::task_file),
    ("receipt", receipt::receipt),
    ("plan", night::plan),
    ("project", night::project),
    ("review", night::review),
    ("agent_output", agent_output::agent_output),
];

/// The target that has this name.
#[cfg(fuzzing)]
pub fn target(name: &str) -> Option<Target> {
    TARGETS.iter().find(|(known, _)| *known == name).map(|(_, target)| *target)
}
