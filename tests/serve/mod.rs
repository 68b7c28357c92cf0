//! `host serve`, and what stands behind it.

mod admin;
mod audit;
mod portal;
