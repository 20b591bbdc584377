//! The quick form: every seed, seeded mutations of the seeds, and the forgeries that once did harm.

use std::{fs, panic, path::Path};

use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::{RngSeed, TestRunner},
};
use serde_json::{Value, json};

use super::{
    TARGETS,
    forgery::{HISTORY, sealed},
    imports::import,
    target,
};
use crate::error::Code;

fn seeds(name: &str) -> Vec<Vec<u8>> {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(name);
    let mut paths: Vec<_> = fs::read_dir(dir).unwrap().map(|file| file.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| fs::read(path).unwrap()).collect()
}

#[test]
fn every_seed_passes_and_each_parser_accepts_one() {
    for (name, run) in TARGETS {
        let passes = |seed: &&Vec<u8>| {
            panic::catch_unwind(|| run(seed))
                .unwrap_or_else(|_| panic!("{name} fails on {}", seed.escape_ascii()))
        };
        assert!(seeds(name).iter().filter(passes).count() > 0, "{name} accepts no seed");
    }
}

#[test]
fn mutations_of_the_seeds_pass() {
    for (name, _) in TARGETS {
        let config = ProptestConfig {
            cases: 150,
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..ProptestConfig::default()
        };
        // A forgery's edits are four bytes each, and the other inputs are mostly text.
        let added = match name {
            "forgery" => prop::collection::vec(any::<u8>(), 4).boxed(),
            _ => {
                prop::collection::vec(prop_oneof![9 => 32..127_u8, 1 => any::<u8>()], 0..3).boxed()
            }
        };
        let splices = prop::collection::vec((any::<Index>(), 0..3_usize, added), 1..3);
        let inputs = (select(seeds(name)), splices).prop_map(|(mut input, splices)| {
            for (place, removed, added) in splices {
                let start = place.index(input.len() + 1);
                input.splice(start..input.len().min(start + removed), added);
            }
            input
        });
        let run = target(name).unwrap();
        let outcome = TestRunner::new(config).run(&inputs, |input| {
            run(&input);
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{name}: {failure}"));
    }
}

#[test]
fn a_forgery_that_would_harm_the_store_is_refused() {
    import(&sealed(HISTORY.clone()), 1).unwrap();
    for (line, path, value, cause) in harmful() {
        let mut lines = HISTORY.clone();
        *lines[line].pointer_mut(path).expect(path) = value;
        let error = import(&sealed(lines), 1).expect_err(path);
        assert_eq!(error.code, Code::InvalidExport, "{path}: {error}");
        assert!(error.message.contains(cause), "{path}: {error}");
    }
}

/// A line of the history, a field, its new value, and what the refusal must say.
fn harmful() -> Vec<(usize, &'static str, Value, &'static str)> {
    vec![(1, "/from_agent", json!(""), "from_agent")]
}
