//! A compiled plugin, and calls into it.

use std::io;
use std::sync::Arc;

use rowgate_policy::{Code, Failure, Result};
use tokio::sync::Semaphore;
use wasmtime::Store;
use wasmtime::component::Instance;

use crate::bindings::{scorers, tools};
use crate::contract::{self, Shape};
use crate::instance::{self, Guest};
use crate::limits::{MAX_CALLS_IN_FLIGHT, MAX_FILE_BYTES, MAX_RESULT_BYTES, MIB};
use crate::nursery::Nursery;
use crate::{CONTRACT, Digest, Facts, Imports, Limits, Sandbox, Source};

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

/// A tool as its plugin describes it, unchecked.
#[derive(Debug)]
pub struct ToolDeclaration {
    pub name: String,
    pub description: String,
    pub input_schema: String,
    pub needs: Vec<String>,
    pub destructive: bool,
}

pub struct Plugin {
    nursery: Arc<Nursery>,
    digest: Digest,
    facts: Facts,
    tools: Option<tools::GuestIndices>,
    pub(crate) scorers: Option<scorers::GuestIndices>,
    /// Its share of the sandbox's slots, so that a slow plugin cannot take them all.
    slots: Semaphore,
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
        let slots = Semaphore::new(MAX_CALLS_IN_FLIGHT as usize / 2);
        Ok(Self {
            nursery: Nursery::new(sandbox, source.to_string().into(), limits, pre),
            digest,
            facts,
            tools,
            scorers,
            slots,
        })
    }

    pub fn name(&self) -> &str {
        &self.nursery.name
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    pub async fn list_tools(&self, imports: Box<dyn Imports>) -> Result<Vec<ToolDeclaration>> {
        let tools = self
            .run(imports, async |instance, store| self.tools(instance, store)?.call_list_tools(store).await)
            .await??;
        Ok(tools.into_iter().map(ToolDeclaration::from).collect())
    }

    /// The tool's result, which should be JSON but is not checked here.
    pub async fn call_tool(&self, name: &str, arguments: String, imports: Box<dyn Imports>) -> Result<String> {
        let result = self.run(imports, async |instance, store| {
            self.tools(instance, store)?.call_call_tool(store, name, &arguments).await
        });
        let result = result.await??;
        if result.len() > MAX_RESULT_BYTES {
            return Err(instance::exceeded(self.name(), &format!("returned more than {} MiB", MAX_RESULT_BYTES / MIB)));
        }
        Ok(result)
    }

    fn tools(&self, instance: &Instance, store: &mut Store<Guest>) -> wasmtime::Result<tools::Guest> {
        exported(self.tools.as_ref().map(|tools| tools.load(store, instance)), "tools")
    }

    /// Runs `call` in a fresh instance. Dropping the future stops the guest.
    pub(crate) async fn run<T>(
        &self,
        imports: Box<dyn Imports>,
        call: impl AsyncFnOnce(&Instance, &mut Store<Guest>) -> wasmtime::Result<T>,
    ) -> Result<T> {
        let Nursery { sandbox, pre, limits, .. } = &*self.nursery;
        let (_share, slot) = (self.slots.acquire().await, Arc::clone(&sandbox.slots).acquire_owned().await);
        let _running = sandbox.clock.run();
        let (mut store, ready) = self.nursery.take();
        let (desk, stopwatch) = (store.data().desk.clone(), store.data().stopwatch.clone());
        let work = async {
            let instance = match ready {
                Some(instance) => instance,
                None => pre.instantiate_async(&mut store).await?,
            };
            call(&instance, &mut store).await
        };
        // The clock never reaches a guest that sleeps or waits for the host; this does.
        let outcome = tokio::select! {
            outcome = desk.attend(work, imports) => outcome,
            () = stopwatch.reaches(limits.time) => {
                let what = format!("ran for more than {:?}", limits.time);
                return Err(Failure { code: Code::Timeout, ..instance::exceeded(self.name(), &what) });
            }
        };
        let value = outcome.map_err(|error| instance::trapped(self.name(), &error, store.data()))?;
        // What it printed is logged as it is dropped, which must not be left until the process has ended.
        if !store.data().output.has_printed() {
            self.nursery.retire((store, slot));
        }
        Ok(value)
    }
}

/// One of an instance's interfaces. Only here are the types of its functions checked.
pub(crate) fn exported<T>(loaded: Option<wasmtime::Result<T>>, interface: &str) -> wasmtime::Result<T> {
    let loaded = loaded.ok_or_else(|| {
        wasmtime::format_err!("it has no {interface}; tools go with --plugin, and scorers with --scorer")
    })?;
    let world = interface.trim_end_matches('s');
    loaded.map_err(|error| wasmtime::format_err!("it does not fit the world `{world}-plugin` of {CONTRACT}: {error:#}"))
}
