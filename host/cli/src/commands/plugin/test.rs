//! `host plugin test`: runs a project's cases through the real gateway.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rowgate_audit::AuditLog;
use rowgate_author::{CASES_FILE, Cases, PLUGIN_FILE};
use rowgate_gateway::Caller;
use rowgate_sandbox::Source;

use crate::args::SessionArgs;
use crate::session::{Plan, Session};
use crate::toml_file::TomlFile;
use crate::{Status, terminal};

pub async fn test(directory: &Path, mut args: SessionArgs) -> Result<Status> {
    let (plugin, cases_file) = (directory.join(PLUGIN_FILE), directory.join(CASES_FILE));
    let Cases { grants, settings, cases } = TomlFile::read(&cases_file)?.deserialize()?;
    ensure!(!cases.is_empty(), "{} has no [[case]]; add one with `tool` and `expect`", cases_file.display());
    ensure!(plugin.is_file(), "there is no {}; run `host plugin build {}`", plugin.display(), directory.display());
    if let Some(source) = rowgate_author::newer_source(directory) {
        tracing::warn!("{} has changed since the last `host plugin build`", source.display());
    }

    // Tests must not depend on, or stray into, whatever the environment happens to name.
    args.demo = args.db.is_none() && args.config.is_none();
    if args.claims.is_none() {
        args.user.get_or_insert_default();
    }
    args.plugins.push(plugin.to_string_lossy().into_owned());
    let mut plan = Plan::without_extra_grants(&args)?;
    let spec = plan.plugin(&Source::File(plugin)).context("the plugin is not loaded")?;
    spec.grants = grants.unwrap_or(spec.grants);
    spec.settings = settings.map_or(Arc::clone(&spec.settings), |settings| Arc::new(settings.into()));
    plan.add_grants(&args)?;
    // Calls to a world that is thrown away need no record.
    let audit = if args.demo { AuditLog::to(std::io::sink()) } else { AuditLog::stderr() };

    let session = Session::start(plan, audit).await?;
    let mut failed = 0;
    for case in &cases {
        let caller = case
            .who
            .clone()
            .map_or(Arc::clone(&session.caller), |who| Caller::new(who, args.db_role.clone(), args.role));
        // An outage or an unknown user is neither a pass nor a fail.
        session.gateway.actor(&caller).await.with_context(|| format!("cannot run the case {:?}", case.name))?;
        match case.run(&session.gateway, &caller).await {
            Ok(()) => terminal::print(&format!("ok    {}", case.name))?,
            Err(faults) => {
                failed += 1;
                terminal::print(&format!(
                    "FAIL  {}\n      {}",
                    case.name,
                    faults.join("\n").replace('\n', "\n      ")
                ))?;
            }
        }
    }
    session.close().await;
    terminal::print(&format!("\n{} passed, {failed} failed", cases.len() - failed))?;
    Ok(if failed == 0 { Status::Fine } else { Status::Failed })
}
