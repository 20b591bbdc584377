//! A declared test, and which one the current thread is running.

use std::cell::Cell;

use super::{backend::Backend, prerequisite::Prerequisite};

pub struct TestCase {
    /// The function's path, beginning with the crate's name.
    pub path: &'static str,
    pub backends: &'static [Backend],
    pub needs: &'static [Prerequisite],
    pub body: fn(),
}

inventory::collect!(TestCase);

thread_local! {
    static CURRENT: Cell<Option<(&'static TestCase, Backend)>> = const { Cell::new(None) };
    static HAS_USED_BACKEND: Cell<bool> = const { Cell::new(false) };
}

impl TestCase {
    /// Runs the body on this thread. Every `World` that it makes uses `backend`.
    pub fn run(&'static self, backend: Backend) {
        CURRENT.set(Some((self, backend)));
        HAS_USED_BACKEND.set(false);
        (self.body)();
        assert!(
            HAS_USED_BACKEND.get() || self.backends.len() == 1,
            "this test makes no World, so its variants are all the same: mark it with `only`"
        );
    }
}

/// The backend for a new `World`.
pub fn use_backend() -> Backend {
    HAS_USED_BACKEND.set(true);
    current().1
}

/// Fails a test that uses `prerequisite` without declaring it, even on a machine that has it.
#[track_caller]
pub fn assert_declared(prerequisite: Prerequisite) {
    let is_declared = current().0.needs.contains(&prerequisite);
    assert!(is_declared, "mark this test with #[needs({prerequisite:?})]");
}

fn current() -> (&'static TestCase, Backend) {
    CURRENT.get().expect("only the test's own thread knows its backend and prerequisites")
}
