//! The macros that declare a test. `docs/testing.md` shows them in use.

/// Registers a function as a test, which runs once on each backend. Write it as `#[apply(test!)]`.
///
/// Two more attributes may follow, in this order:
///
/// - `#[only(Sqlite | Postgres, because = "...")]` runs the test on fewer backends.
/// - `#[needs(Python, Strace)]` names the `Prerequisite`s without which it is left out.
macro_rules! declare_test {
    (
        $(#[doc = $doc:literal])*
        $(#[only($($backend:ident)|+, because = $reason:literal $(,)?)])?
        $(#[needs($($prerequisite:ident),+)])?
        fn $name:ident() $body:block
    ) => {
        $(#[doc = $doc])*
        fn $name() $body

        const _: () = {
            $($crate::support::only!($($backend)|+, because = $reason);)?
            inventory::submit!($crate::support::TestCase {
                path: concat!(module_path!(), "::", stringify!($name)),
                backends: FILE_BACKENDS,
                needs: &[$($($crate::support::Prerequisite::$prerequisite),+)?],
                body: $name,
            });
        };
    };
}

/// Runs the tests of a whole file on fewer backends. Without a reason it does not compile.
macro_rules! only {
    ($($backend:ident)|+, because = $reason:literal $(,)?) => {
        const FILE_BACKENDS: &[$crate::support::Backend] = {
            assert!(!$reason.trim_ascii().is_empty(), "say why the other backends are left out");
            &[$($crate::support::Backend::$backend),+]
        };
    };
}

pub(crate) use {declare_test as test, only};
