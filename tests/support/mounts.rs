//! Tests that mount things.

use std::{fs, path::Path, thread};

use super::{
    prerequisite::{Prerequisite, mount_small_disk},
    test_case::assert_declared,
};

/// Runs `test` with a small tmpfs on the new directory `dir`. Only the test's own processes see
/// that mount and any that they add.
pub fn with_own_mounts(dir: &Path, test: impl FnOnce() + Send) {
    assert_declared(Prerequisite::SmallDisk);
    fs::create_dir(dir).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            assert!(mount_small_disk(dir));
            test();
        });
    });
}
