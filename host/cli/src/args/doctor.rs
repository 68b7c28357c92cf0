//! The arguments of `host doctor`.

use clap::Args;

use super::{Format, SessionArgs};

#[derive(Args)]
pub struct DoctorArgs {
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// How long one count of rows may take [default: the policy's timeout_ms]
    #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u32).range(1..=i64::from(i32::MAX)))]
    pub timeout_ms: Option<u32>,
    #[command(flatten)]
    pub session: SessionArgs,
}
