//! `batonlog schema`, which writes the files of `protocol/schemas`.

use std::{fs, path::PathBuf};

use super::{exit::Exit, session::Session};
use crate::{
    checkout::project,
    domain::error::{Error, Result},
    engine::ops,
    frontend::hub,
};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  batonlog schema protocol/schemas")]
pub struct Args {
    /// The directory to write them to
    dir: PathBuf,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let mut files = Vec::new();
        let others = [("openapi", hub::openapi()), ("project", project::schema())];
        for (name, schema) in ops::schemas().into_iter().chain(others) {
            let path = self.dir.join(format!("{name}.json"));
            fs::create_dir_all(&self.dir)
                .and_then(|()| fs::write(&path, format!("{schema:#}\n")))
                .map_err(|cause| Error::io(format!("write {}", path.display()), &cause))?;
            files.push(path.display().to_string());
        }
        session.show(serde_json::json!({"files": files}), |_: &serde_json::Value, text| {
            files.iter().for_each(|file| text.line(file))
        })
    }
}
