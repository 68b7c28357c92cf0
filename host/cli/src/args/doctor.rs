//! The arguments of `host doctor`.

use clap::Args;

use super::{Format, ProbeArgs};

#[derive(Args)]
pub struct DoctorArgs {
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    pub probe: ProbeArgs,
}
