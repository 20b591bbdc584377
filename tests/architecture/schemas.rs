//! The generated schemas are current.

use crate::support::*;

only!(Sqlite, because = "`schema` opens no log");

#[apply(test!)]
fn the_schemas_in_protocol_are_current() {
    let world = World::new();
    world.agent("a").ok("schema generated");
    let project = world.unnamed().cd(env!("CARGO_MANIFEST_DIR"));
    let bytes = |shell: Shell| {
        shell.files(true).into_iter().map(|(name, (_, bytes))| (name, bytes)).collect::<Vec<_>>()
    };
    let current = bytes(world.agent("a").cd("generated")) == bytes(project.cd("protocol/schemas"));
    assert!(current, "run: cargo run -- schema protocol/schemas");
}
