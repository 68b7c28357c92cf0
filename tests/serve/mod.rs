//! `host serve`, and what stands behind it.

mod admin;
mod audit;
mod conformance;
mod replicas;
mod sdk;
