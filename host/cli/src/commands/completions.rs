//! `host completions`.

use anyhow::Result;
use clap::CommandFactory;

use crate::args::{Cli, CompletionsArgs};
use crate::{Status, terminal};

pub fn completions(CompletionsArgs { shell, name }: CompletionsArgs) -> Result<Status> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), name, &mut script);
    terminal::print(String::from_utf8(script)?.trim_end())?;
    Ok(Status::Fine)
}
