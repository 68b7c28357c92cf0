//! Loads WebAssembly plugins and calls them, each time in a fresh instance.
//!
//! A guest has no files, network or environment, and bounded time and memory. It reaches the
//! host only through [`Imports`]. The generated bindings stay inside this crate.

mod bindings;
mod cache;
mod clock;
mod contract;
mod desk;
mod engine;
mod imports;
mod instance;
mod limits;
mod load;
mod nursery;
mod output;
mod plugin;
mod scoring;
mod source;
mod stopwatch;

pub use cache::make_private;
pub use contract::{CONTRACT, Facts};
pub use engine::{EngineError, Sandbox};
pub use imports::{Imports, JudgeQuestion, NoImports, Question};
pub use limits::Limits;
pub use load::{LoadError, Problem};
pub use plugin::{Plugin, ToolDeclaration};
pub use scoring::{Dimension, Score, Verdict};
pub use source::{Digest, Source};
