//! What earlier formats wrote still opens.

mod format_1;
