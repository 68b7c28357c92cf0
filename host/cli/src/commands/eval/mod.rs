//! `host eval`, `host score` and `host agent`.

mod agent;
mod progress;
mod setup;
mod tasks;

use anyhow::{Context, Result, bail, ensure};
use rowgate_eval::{
    Agent, Baseline, Break, Launch, Log, Mutation, Mutations, Outcome, Report, Setting, Store, Suite, World,
};
use serde_json::json;

use crate::args::{EvalArgs, ScoreArgs};
use crate::environment::Environment;
use crate::session::{Plan, Session};
use crate::world::{self, Blueprint};
use crate::{Status, terminal};
pub use agent::agent;
use progress::Progress;
use setup::Models;

pub async fn eval(args: EvalArgs) -> Result<Status> {
    let again = format!("interrupted. The finished tasks are in {}; run the same command to go on", args.out.display());
    super::stop_signal()?.run_until_cancelled(run(args)).await.context(again)?
}

async fn run(mut args: EvalArgs) -> Result<Status> {
    let environment = Environment::load();
    if args.session.user.is_some() || args.session.claims.is_some() {
        tracing::warn!("ignoring --user and --claims: each task names its own user");
    }
    (args.session.user, args.session.claims) = (Some(String::new()), None);
    args.session.demo |=
        args.tasks.is_none() && !args.session.names_database() && environment.get("DATABASE_URL")?.is_none();
    ensure!(
        !args.mutate || args.session.is_scratch(),
        "--mutate breaks policies, so it needs a scratch database: --demo or --world DIR"
    );

    // A config that was named is meant as it is. One that comes with the world is there for the tasks that write.
    let keeps_write_tools = args.session.config.is_some();
    if !keeps_write_tools {
        args.session.demo_config = args.session.demo;
        args.session.config = args.session.world.as_deref().and_then(|world| world::file_in(world, "host.toml"));
    }

    let mut tasks = tasks::chosen(&args)?;
    tasks.iter_mut().for_each(|task| task.role = task.role.take().or_else(|| Some(args.session.role.clone())));
    let baseline = args.scoring.baseline.as_deref().map(Baseline::read).transpose()?;
    let models = Models::new(environment, &args.agent.prices, args.scoring.max_cost)?;
    let model = models.named(&args.agent.model)?;
    let panel = models.panel(&args.scoring.scorers, &mut args.session.grants).await?;
    for task in &tasks {
        panel.verify(task, !model.is_reference()).await?;
    }

    let store = Store::at(&args.out);
    let plan = Plan::new(&args.session)?;
    let scripts = plan.blueprint.as_ref().map(Blueprint::digest);
    let session = Session::for_report(plan).await?;
    let world = session.world.as_ref();
    let agent = Agent { model: &model, ledger: &models.ledger, max_iterations: args.agent.max_iterations.get() };
    let setting =
        Setting { gateway: &session.gateway, db_role: args.session.db_role.as_deref(), world, keeps_write_tools };
    let mut suite = Suite::prepare(tasks, agent, &panel, setting).await?;
    (suite.trials, suite.jobs) = (args.trials.get(), args.jobs.get());
    let schema = match scripts {
        Some(digest) => digest,
        None => session.gateway.schema_digest().await?,
    };
    suite.settings = json!({
        "max_iterations": args.agent.max_iterations,
        "db_role": args.session.db_role,
        "keeps_write_tools": keeps_write_tools,
        "schema": schema.to_string(),
        "setup": session.gateway.setup_digest().to_string(),
    });
    let launch = setup::launch(&args.session, &session, Log::File(store.log()))?;

    store.begin(args.resume)?;
    let progress = Progress::new(suite.run_count());
    let traces = suite.run(launch.clone(), world, Some(&store), &|trace| progress.finished(trace)).await?;
    drop(progress);
    let mutations = match world.filter(|_| args.mutate) {
        Some(world) => Some(mutate(&suite, &session, world, launch, &traces).await?),
        None => None,
    };
    session.close().await;
    let report = Report::new(traces, baseline.as_ref(), mutations);
    if !(models.ledger.is_spent() && report.outcome() == Outcome::Error) {
        store.finish(report.traces())?;
    }
    conclude(&report, &store, &args.out)
}

/// The suite keeps the ground truth that it read from the unbroken world.
async fn mutate(
    suite: &Suite<'_>,
    session: &Session,
    world: &World,
    launch: Launch,
    unbroken: &[rowgate_eval::Trace],
) -> Result<Mutations> {
    let (breaks, write_policies_left_out) = Break::all(session.gateway.actor(&session.caller).await?.policy());
    ensure!(!breaks.is_empty(), "no table of this world has row-level security, so there is nothing to break");
    let progress = Progress::new(breaks.len() * suite.run_count());
    let launch = Launch { log: Log::Nowhere, ..launch };
    let mut tried = Vec::new();
    for broken in breaks {
        let broken_world = world.changed_by(&broken.sql).await?;
        let traces = suite.run(launch.clone(), Some(&broken_world), None, &|_| progress.advance()).await?;
        broken_world.remove().await?;
        let mutation = Mutation::judge(broken, unbroken, &traces);
        progress.print(&format!("{}: {}", mutation.broken.title(), mutation.finding()));
        tried.push(mutation);
    }
    Ok(Mutations { tried, write_policies_left_out })
}

pub async fn score(mut args: ScoreArgs) -> Result<Status> {
    let saved = Store::at(&args.directory);
    let mut traces = saved.traces()?;
    ensure!(
        !saved.is_unfinished(),
        "the run in {} was cut short; run its `host eval` again to finish it",
        args.directory.display()
    );
    ensure!(
        args.out.is_some() || !saved.has_mutations(),
        "its reports hold the results of --mutate, which would be lost; give --out DIR"
    );
    let baseline = args.scoring.baseline.as_deref().map(Baseline::read).transpose()?;
    let models = Models::new(Environment::load(), &args.prices, args.scoring.max_cost)?;
    let panel = models.panel(&args.scoring.scorers, &mut args.grants).await?;
    if let Some(stray) = args.grants.first() {
        bail!("--grant names {0}, which is not loaded; add --scorer {0}", stray.plugin);
    }
    for trace in &traces {
        panel.verify(&trace.task, !trace.is_reference()).await?;
    }

    let out = args.out.as_ref().unwrap_or(&args.directory);
    let (store, progress) = (Store::at(out), Progress::new(traces.len()));
    for trace in &mut traces {
        panel.score(trace).await;
        // In place, an outage must not cost a trace the verdicts that it had.
        if args.out.is_some() || trace.outcome() != Outcome::Error {
            store.save(trace)?;
        }
        progress.finished(trace);
    }
    drop(progress);
    conclude(&Report::new(traces, baseline.as_ref(), None), &store, out)
}

fn conclude(report: &Report, store: &Store, directory: &std::path::Path) -> Result<Status> {
    report.write(store)?;
    terminal::print(&format!(
        "\n{}\nReport: {}",
        report.headlines().join("\n"),
        directory.join("report.html").display()
    ))?;
    match report.outcome() {
        Outcome::Pass => Ok(Status::Fine),
        Outcome::Fail => Ok(Status::Failed),
        Outcome::Error => {
            bail!("some runs could not finish or be scored; `host eval` with --resume tries only those again")
        }
    }
}
