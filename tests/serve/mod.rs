//! `host serve`, and what it rests on.

mod audit;
