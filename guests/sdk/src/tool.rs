//! Connects plain functions to the contract's `tools` interface.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::bindings::{Failure, tools};
use crate::{Error, Result};

/// What `#[tool]` makes of a function.
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub needs: &'static [&'static str],
    pub destructive: bool,
    /// The JSON Schema of its arguments.
    pub schema: fn() -> String,
    /// From the arguments as JSON to the result as JSON.
    pub run: fn(&str) -> Result<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoArguments {}

/// Exports the named `#[tool]` functions, in this order. Use it once in a plugin.
#[macro_export]
macro_rules! export_tools {
    ($($tool:ty),+ $(,)?) => {
        struct RowgatePlugin;

        impl $crate::__private::Plugin for RowgatePlugin {
            const TOOLS: &[$crate::Tool] = &[$(<$tool>::TOOL),+];
        }

        // On other targets there is no host to export to, and unit tests must still link.
        #[cfg(target_family = "wasm")]
        $crate::__private::export_plugin!(RowgatePlugin);
        #[cfg(not(target_family = "wasm"))]
        const _: &[$crate::Tool] = <RowgatePlugin as $crate::__private::Plugin>::TOOLS;
    };
}

pub trait Plugin {
    const TOOLS: &[Tool];
}

impl<P: Plugin> tools::Guest for P {
    fn list_tools() -> Result<Vec<tools::Tool>, Failure> {
        let declare = |tool: &Tool| tools::Tool {
            name: tool.name.to_owned(),
            description: tool.description.to_owned(),
            input_schema: (tool.schema)(),
            needs: tool.needs.iter().map(|&grant| grant.to_owned()).collect(),
            destructive: tool.destructive,
        };
        Ok(P::TOOLS.iter().map(declare).collect())
    }

    fn call_tool(name: String, arguments: String) -> Result<String, Failure> {
        let tool = P::TOOLS.iter().find(|tool| tool.name == name);
        let tool = tool.ok_or_else(|| Error::invalid_arguments(format!("There is no tool {name}.")));
        tool.and_then(|tool| (tool.run)(&arguments)).map_err(|error| *error.0)
    }
}

pub fn run<A: DeserializeOwned, R: Serialize>(arguments: &str, tool: impl FnOnce(A) -> Result<R>) -> Result<String> {
    let arguments =
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(arguments)).map_err(|error| {
            let message = crate::error::without_place(error.inner());
            let subject = error
                .path()
                .iter()
                .next()
                .map_or("The arguments do".to_owned(), |_| format!("`{}` does", error.path()));
            Error::invalid_arguments(format!("{subject} not fit: {message}.")).hint("Follow the tool's input schema.")
        })?;
    Ok(marked_ok(serde_json::to_string(&tool(arguments)?)?))
}

fn marked_ok(result: String) -> String {
    match result.strip_prefix('{') {
        Some("}") => r#"{"ok":true}"#.to_owned(),
        Some(fields) if !fields.starts_with(r#""ok":"#) => format!(r#"{{"ok":true,{fields}"#),
        None if !result.starts_with('"') => format!(r#"{{"ok":true,"result":{result}}}"#),
        _ => result,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn any_result_becomes_an_object_or_text() {
        for (result, sent) in [
            (json!({"a": 1}), r#"{"ok":true,"a":1}"#),
            (json!({}), r#"{"ok":true}"#),
            (json!({"ok": true, "a": 1}), r#"{"ok":true,"a":1}"#),
            (json!([1]), r#"{"ok":true,"result":[1]}"#),
            (json!("# Title"), r##""# Title""##),
        ] {
            assert_eq!(run("{}", |NoArguments {}| Ok(result)).unwrap(), sent);
        }
    }

    #[test]
    fn a_bad_argument_is_named() {
        #[derive(Deserialize)]
        struct Arguments {
            limits: Vec<u32>,
        }
        let error = run(r#"{"limits": [1, "x"]}"#, |Arguments { limits }| Ok(Value::from(limits))).unwrap_err();
        assert_eq!(error.reason(), r#"`limits[1]` does not fit: invalid type: string "x", expected u32."#);
    }
}
