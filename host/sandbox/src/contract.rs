//! Tells whether a file is a component, and for which version of the contract.

use wasmtime::Engine;
use wasmtime::component::Component;

use crate::Problem;

/// The package in `wit/`, with its version.
pub const CONTRACT: &str = "rowgate:plugin@0.1.0";

/// Refuses, by their first bytes, files that are no component.
pub(crate) fn ensure_component(bytes: &[u8]) -> Result<(), Problem> {
    match bytes {
        [0, b'a', b's', b'm', _, _, 1, 0, ..] => Ok(()),
        [0, b'a', b's', b'm', _, _, 0, 0, ..] => Err(Problem::CoreModule),
        _ => Err(Problem::NotWasm),
    }
}

/// What a component imports and exports.
#[derive(Debug)]
pub(crate) struct Shape {
    pub imports: Vec<String>,
    pub exports: Vec<String>,
}

impl Shape {
    pub fn of(component: &Component, engine: &Engine) -> Self {
        let ty = component.component_type();
        Self {
            imports: ty.imports(engine).map(|(name, _)| name.to_owned()).collect(),
            exports: ty.exports(engine).map(|(name, _)| name.to_owned()).collect(),
        }
    }

    /// The package and version that it was built for, such as `rowgate:plugin@0.1.0`.
    pub fn contract(&self) -> Option<String> {
        let versions = self.exports.iter().chain(&self.imports).filter_map(|name| Some(ours(name)?.1));
        let contracts: Vec<_> = versions.map(|version| format!("rowgate:plugin@{version}")).collect();
        contracts.iter().find(|contract| *contract != CONTRACT).or(contracts.first()).cloned()
    }

    /// Why it does not link or lacks its exports, given Wasmtime's reason.
    pub fn mismatch(&self, cause: &wasmtime::Error) -> Problem {
        match self.contract() {
            Some(theirs) if theirs != CONTRACT => Problem::OtherContract { theirs, cause: format!("{cause:#}") },
            _ if !self.exports.iter().any(|name| ours(name).is_some_and(|(interface, _)| interface == "tools")) => {
                let exports: Vec<_> = self.exports.iter().take(5).map(|name| format!("{name:?}")).collect();
                Problem::WrongWorld {
                    exports: if exports.is_empty() { "nothing".to_owned() } else { exports.join(", ") },
                }
            }
            _ => Problem::Unlinkable(format!("{cause:#}")),
        }
    }
}

/// The interface and the version in a name like `rowgate:plugin/sql@0.1.0`.
fn ours(name: &str) -> Option<(&str, &str)> {
    let interface = name.strip_prefix("rowgate:plugin/")?;
    Some(interface.split_once('@').unwrap_or((interface, "(no version)")))
}
