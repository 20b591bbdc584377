//! The board: its operations, its sign-in and the page itself.

mod browser;
mod deciding;
mod local_board;
mod operations;
mod sign_in;
