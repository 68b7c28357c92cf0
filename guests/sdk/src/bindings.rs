//! The bindings that are generated from the contract.

pub mod generated {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "tool-plugin",
        pub_export_macro: true,
        export_macro_name: "export_plugin",
        default_bindings_module: "::rowgate_sdk::__private::generated",
        additional_derives: [PartialEq, Eq],
    });
}

pub use generated::exports::rowgate::plugin::tools;
pub use generated::rowgate::plugin::types::{Cell, Column, Failure, RowSet};
pub use generated::rowgate::plugin::{catalog, context, records, sql};
