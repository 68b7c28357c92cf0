//! `host doctor`: prints where a database's row-level security is open.

use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use rowgate_checkup::doctor::{self, Login, Report};

use crate::args::{DoctorArgs, Format, SessionArgs};
use crate::examination::Examination;
use crate::{Status, terminal};

pub async fn doctor(args: DoctorArgs) -> Result<Status> {
    let report = check_up(&args.session, args.timeout_ms.map(|ms| Duration::from_millis(ms.into()))).await?;
    terminal::print(&match args.format {
        Format::Text => report.to_string(),
        Format::Json => serde_json::to_string_pretty(&report)?,
    })?;
    Ok(if report.has_errors() { Status::Failed } else { Status::Fine })
}

/// The findings for the database that `args` name. Without a `timeout`, each count gets the policy's.
pub async fn check_up(args: &SessionArgs, timeout: Option<Duration>) -> Result<Report> {
    let examination = Examination::open("doctor", args).await?;
    let login = if args.is_scratch() { Login::Scratch } else { Login::Operators };
    let style = ProgressStyle::with_template("{bar:24} {pos}/{len} {elapsed}  counting rows")?;
    let bar = ProgressBar::no_length().with_style(style);
    let progress = |done: usize, total: usize| {
        if done == 0 {
            bar.set_length(total as u64);
            bar.enable_steady_tick(Duration::from_millis(500));
        }
        bar.set_position(done as u64);
    };
    let report = async {
        let actor = examination.actor(&examination.who).await?;
        let timeout = timeout.unwrap_or(actor.timeout());
        anyhow::Ok(doctor::check_up(&examination.prober, &actor.with_timeout(timeout), login, &progress).await?)
    };
    let report = report.await;
    bar.finish_and_clear();
    examination.close().await;
    report
}
