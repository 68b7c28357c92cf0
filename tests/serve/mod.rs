//! `host serve`, and what it rests on.

mod audit;
//! `host serve`, and what stands behind it.

mod admin;
