//! Reads, checks and compiles a plugin, and says what is wrong with one that does not load.

use std::io;
use std::sync::Arc;

use crate::bindings::{scorers, tools};
use crate::contract::{self, Shape};
use crate::limits::{MAX_FILE_BYTES, MIB};
use crate::nursery::Nursery;
use crate::{CONTRACT, Digest, Limits, Plugin, Sandbox, Source};

/// Above this size, compiling takes long enough to deserve a word.
const SLOW_TO_COMPILE: usize = 2 * MIB;

#[derive(Debug, thiserror::Error)]
#[error("cannot load the plugin {plugin}: {problem}")]
pub struct LoadError {
    pub plugin: String,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error(
        "{0}. Check the path. `builtin:tools` names a built-in, and `host plugin export tools` writes its tools.wasm"
    )]
    Unreadable(#[from] io::Error),
    #[error("it is larger than {} MiB; build it for release, without debug information", MAX_FILE_BYTES / MIB)]
    TooLarge,
    #[error(
        "its sha256 is {actual}, but {pinned} is pinned. Restore the file, or change the pin if you trust the new one"
    )]
    Tampered { actual: Digest, pinned: Digest },
    #[error("it is not WebAssembly. Expected a component for the world `tool-plugin` of {CONTRACT}")]
    NotWasm,
    #[error("it is a core module, and a component is needed. In Rust, build with `--target wasm32-wasip2`")]
    CoreModule,
    #[error("it is not a valid component, or needs more than the sandbox allows; build it again. {0}")]
    Invalid(String),
    #[error(
        "it exports {exports}. Expected a component for the world `tool-plugin` of {CONTRACT}, which exports `tools`, or for `scorer-plugin`"
    )]
    WrongWorld { exports: String },
    #[error("it was built for {theirs}, and this host has {CONTRACT}. Upgrade the older of the two. ({cause})")]
    OtherContract { theirs: String, cause: String },
    #[error("it does not fit the world `tool-plugin` of {CONTRACT}: {0}")]
    Unlinkable(String),
}

impl Sandbox {
    /// Reads, checks and compiles a plugin. None of its code runs.
    pub async fn load(
        self: &Arc<Self>,
        source: &Source,
        pin: Option<Digest>,
        limits: Limits,
    ) -> Result<Plugin, LoadError> {
        let (sandbox, owned) = (Arc::clone(self), source.clone());
        let loaded = tokio::task::spawn_blocking(move || Plugin::compile(sandbox, &owned, pin, limits)).await;
        let loaded = loaded.unwrap_or_else(|panic| Err(Problem::Invalid(panic.to_string())));
        loaded.map_err(|problem| LoadError { plugin: source.to_string(), problem })
    }
}

impl Plugin {
    fn compile(sandbox: Arc<Sandbox>, source: &Source, pin: Option<Digest>, limits: Limits) -> Result<Self, Problem> {
        let wasm = source.read()?;
        let digest = Digest::of(&wasm);
        if let Some(pinned) = pin.filter(|pinned| *pinned != digest) {
            return Err(Problem::Tampered { actual: digest, pinned });
        }
        contract::ensure_component(&wasm)?;
        let announce = || match wasm.len() {
            size @ SLOW_TO_COMPILE.. => {
                tracing::info!("compiling {source} ({} MiB); later launches reuse the result", size / MIB)
            }
            _ => tracing::debug!("compiling {source}"),
        };
        let component = sandbox.cache.component(&sandbox.engine, &wasm, digest, announce);
        let component = component.map_err(|error| Problem::Invalid(format!("{error:#}")))?;

        let shape = Shape::of(&component, &sandbox.engine);
        let pre = sandbox.linker.instantiate_pre(&component).map_err(|error| shape.mismatch(&error))?;
        let facts = shape.facts(wasm.len());
        // One that has neither is told what it lacks as a tool plugin.
        let tools = (facts.has_tools || !facts.has_scorers).then(|| tools::GuestIndices::new(&pre)).transpose();
        let scorers = facts.has_scorers.then(|| scorers::GuestIndices::new(&pre)).transpose();
        let (tools, scorers) = tools.and_then(|tools| Ok((tools, scorers?))).map_err(|error| shape.mismatch(&error))?;
        Ok(Self::new(Nursery::new(sandbox, source.to_string().into(), limits, pre), digest, facts, tools, scorers))
    }
}
