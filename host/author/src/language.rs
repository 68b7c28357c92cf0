//! The languages that a project can be in, and the files that each needs.

use std::path::Path;
use std::str::FromStr;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
    JavaScript,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Tool,
    Scorer,
}

/// A path in the project, and what it holds.
pub(crate) type File = (&'static str, &'static str);

macro_rules! embedded {
    ($($to:literal <- $from:literal { $($file:literal)+ })+) => {
        &[$($((concat!($to, $file), include_str!(concat!("../../../", $from, $file)))),+),+]
    };
}

macro_rules! template {
    ($file:literal) => {
        include_str!(concat!("../../../guests/templates/", $file))
    };
}

pub(crate) const CONTRACT_FILES: &[File] = embedded! { "vendor/wit/" <- "wit/" { "plugin.wit" } };

impl Language {
    /// The language of the project in `directory`.
    pub fn of(directory: &Path) -> Option<Self> {
        let has = |file| directory.join(file).is_file();
        [(Self::Rust, "Cargo.toml"), (Self::Python, "plugin.py"), (Self::JavaScript, "plugin.js")]
            .into_iter()
            .find_map(|(language, mark)| has(mark).then_some(language))
    }

    /// The file that holds the author's tools.
    pub fn source(self) -> &'static str {
        match self {
            Self::Rust => "src/lib.rs",
            Self::Python => "plugin.py",
            Self::JavaScript => "plugin.js",
        }
    }

    /// `None` where that language's SDK cannot make that kind of plugin.
    pub(crate) fn project_files(self, kind: Kind) -> Option<Vec<File>> {
        const MANIFEST: File = ("Cargo.toml", template!("rust/Cargo.toml.in"));
        let own: &[File] = match (kind, self) {
            (Kind::Tool, Self::Rust) => &[MANIFEST, ("src/lib.rs", template!("rust/src/lib.rs"))],
            (Kind::Tool, Self::Python) => {
                embedded! { "" <- "guests/templates/python/" { "plugin.py" "requirements.txt" } }
            }
            (Kind::Tool, Self::JavaScript) => embedded! { "" <- "guests/templates/js/" { "plugin.js" "package.json" } },
            (Kind::Scorer, Self::Rust) => &[MANIFEST, ("src/lib.rs", template!("rust-scorer/src/lib.rs"))],
            (Kind::Scorer, Self::Python | Self::JavaScript) => return None,
        };
        let (cases, readme) = match kind {
            Kind::Tool => (template!("tests.toml"), template!("README.md.in")),
            Kind::Scorer => (template!("rust-scorer/tests.toml"), template!("rust-scorer/README.md.in")),
        };
        Some([own, &[("tests.toml", cases), ("README.md", readme), (".gitignore", template!("gitignore"))]].concat())
    }

    pub(crate) fn sdk_files(self) -> &'static [File] {
        match self {
            Self::Rust => embedded! {
                "vendor/rust/macros/" <- "guests/macros/" { "Cargo.toml" "src/lib.rs" }
                "vendor/rust/sdk/" <- "guests/sdk/" {
                    "Cargo.toml" "src/bindings.rs" "src/catalog.rs" "src/cell.rs" "src/context.rs" "src/error.rs"
                    "src/lib.rs" "src/records.rs" "src/rows.rs" "src/schema.rs" "src/scoring.rs" "src/shown.rs" "src/sql.rs" "src/tool.rs"
                }
            },
            Self::Python => embedded! { "vendor/python/" <- "guests/sdk-python/" { "rowgate.py" "rowgate_entry.py" } },
            Self::JavaScript => embedded! { "vendor/js/" <- "guests/sdk-js/" { "rowgate.js" "bundle.js" } },
        }
    }
}

impl FromStr for Language {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "rust" => Ok(Self::Rust),
            "python" => Ok(Self::Python),
            "js" | "javascript" => Ok(Self::JavaScript),
            _ => Err("the languages are rust, python and js"),
        }
    }
}

impl FromStr for Kind {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "tool" => Ok(Self::Tool),
            "scorer" => Ok(Self::Scorer),
            _ => Err("the kinds are tool and scorer"),
        }
    }
}
