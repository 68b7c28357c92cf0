//! Proposes the entries of a new policy for what the application's API lets the user run, and the
//! gate would refuse: functions, and views that go around row-level security.
//!
//! An entry is switched on only if its code changes nothing, and either asks who is calling or
//! reads only what every user may. So is a view that is public by its name and by its grants.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use rowgate_model::catalog::{
    ANON, Catalog, Id, Object, Origin, Relation, RelationKind, Routine, is_built_upon,
};
use rowgate_model::{Claims, Identity, Result, Role, Setting};
use rowgate_policy::{Actor, Footprint, Policies, Rules, TableRules};
use serde_json::json;

use super::{name_in_config, on_one_line};

/// How many tables a comment names.
const MAX_NAMED: usize = 8;

/// A view, or a function with all of its overloads that the user may run.
struct Proposal {
    name: String,
    footprint: Footprint,
    is_on: bool,
    needs_a_tool: bool,
    /// Whether it can be called without SQL around it.
    may_be_tool: bool,
}

/// As lines of TOML, which begin within the table `policy`.
pub(super) fn proposals(actor: &Actor) -> Result<String> {
    // What is refused only for something that it uses needs no entry once that has one.
    let mut rules = Rules::default();
    let mut functions = refused_functions(&under(&rules, actor)?, |it| it.security_definer);
    rules.functions = Some(switched_on(&functions).collect());
    let views = refused_views(&under(&rules, actor)?);
    let excused = TableRules {
        bypass_rls: true,
        ..TableRules::default()
    };
    rules.tables = switched_on(&views)
        .map(|name| (name, excused.clone()))
        .collect();
    functions.extend(refused_functions(&under(&rules, actor)?, |it| {
        !it.security_definer
    }));

    let catalog = actor.policy().catalog();
    let functions = BTreeMap::from_iter(functions.iter().map(|it| (&it.name, it)));
    let (tools, functions): (Vec<_>, Vec<_>) =
        functions.into_values().partition(|it| it.needs_a_tool);
    let tools = Vec::from_iter(tools.into_iter().filter(|it| it.may_be_tool));
    Ok(format!(
        include_str!("proposals.toml.in"),
        functions = list("functions", &functions, catalog),
        procedures = list("procedures", &tools, catalog),
        views = String::from_iter(views.iter().map(|view| view.as_entry(catalog))),
    ))
}

fn switched_on(proposals: &[Proposal]) -> impl Iterator<Item = String> {
    proposals
        .iter()
        .filter(|it| it.is_on)
        .map(|it| it.name.clone())
}

fn list(key: &str, proposals: &[&Proposal], catalog: &Catalog) -> String {
    let line = |it: &&Proposal| {
        format!(
            "  # {}\n  {}{},\n",
            it.facts(catalog),
            it.off(),
            it.quoted()
        )
    };
    match proposals {
        [] => format!("# {key} = []"),
        _ => format!(
            "{key} = [\n{}]",
            String::from_iter(proposals.iter().map(line))
        ),
    }
}

/// The same user, under these `rules` alone.
fn under(rules: &Rules, actor: &Actor) -> Result<Actor> {
    let policies = Policies::resolve(
        Arc::new(rules.clone()),
        Arc::clone(actor.policy().catalog()),
    )?;
    let db_role = actor
        .engine()
        .has_roles()
        .then(|| actor.db_role().to_owned());
    let mut identity = Identity::new(actor.claims().clone(), db_role);
    // What passes depends on which settings there are, and not on their values.
    let read = actor
        .policy()
        .settings()
        .uses
        .iter()
        .filter(|(_, read)| !read.is_bypass());
    identity
        .settings
        .extend(read.filter_map(|(name, _)| Setting::new(name.clone(), &json!(1)).ok()));
    Actor::new(policies.of(&Role::Writer)?, &identity)
}

/// With the caller's settings counted as a way to look at them.
fn in_light_of(mut footprint: Footprint, actor: &Actor) -> Footprint {
    footprint.looks_at_caller |= footprint
        .settings
        .iter()
        .any(|name| actor.settings().has(name));
    footprint
}

fn refused_functions(actor: &Actor, is_of_kind: fn(&Routine) -> bool) -> Vec<Proposal> {
    let (policy, catalog) = (actor.policy(), actor.policy().catalog());
    let in_views: HashSet<_> = actor
        .visible_relations()
        .flat_map(|view| &view.routines)
        .collect();
    let may_run =
        |it: &&Routine| it.origin == Origin::Application && !it.is_trigger && actor.may_run(it);
    let is_wanted = |it: &&Routine| match policy.opens_schema(&it.schema) {
        true => actor.may_use_schema(&it.schema) && !actor.may_call(it),
        false => in_views.contains(&it.id) && it.security_definer && policy.helper(it).is_none(),
    };
    let wanted = catalog
        .routines
        .iter()
        .filter(may_run)
        .filter(|it| is_of_kind(it))
        .filter(is_wanted);
    let proposal = |(schema, name): (&String, &String)| {
        let overloads = catalog
            .routines
            .named(name)
            .filter(|it| it.schema == *schema)
            .filter(may_run);
        overloads
            .map(|it| Proposal::of_function(it, actor))
            .reduce(Proposal::and)
    };
    let names = BTreeSet::from_iter(wanted.map(|it| (&it.schema, &it.name)));
    names.into_iter().filter_map(proposal).collect()
}

/// Those that read a table with row-level security, or one of Supabase's, by their owner's rights.
fn refused_views(actor: &Actor) -> Vec<Proposal> {
    let catalog = actor.policy().catalog();
    let goes_around = |view: &&Relation| {
        view.kind == RelationKind::View
            && !view.security_invoker
            && actor.may_select(view)
            && catalog
                .sources(view)
                .any(|table| table.rls || is_built_upon(table))
            && !actor.may_read(view)
    };
    let proposal = |view: &Relation| {
        let footprint = in_light_of(Footprint::of_view(view, catalog), actor);
        Proposal {
            name: name_in_config(view, catalog),
            is_on: is_safe(&footprint, actor) || (is_public(view, actor) && !footprint.has_effects),
            footprint,
            needs_a_tool: false,
            may_be_tool: false,
        }
    };
    actor
        .visible_relations()
        .filter(goes_around)
        .map(proposal)
        .collect()
}

/// Whether anyone can read it without logging in, and a name such as `public_profiles` says that this
/// is meant.
fn is_public(view: &Relation, actor: &Actor) -> bool {
    let is_meant = match Vec::from_iter(view.name.split('_')).as_slice() {
        [.., "no" | "non" | "not", "public"] => false,
        words => matches!(words, ["public", ..] | [.., "public"]),
    };
    let anyone = Identity::new(Claims::default(), Some(ANON.to_owned()));
    is_meant && Actor::new(Arc::clone(actor.policy()), &anyone).is_ok_and(|it| it.may_select(view))
}

fn is_safe(footprint: &Footprint, actor: &Actor) -> bool {
    let is_for_all = |table: &Relation| {
        let mut policies = table
            .policies
            .iter()
            .filter(|it| it.covers("SELECT") && actor.is_subject_to(it));
        let admits_all = policies.clone().all(|it| it.permissive)
            && policies.any(|it| it.using.as_deref() == Some("true"));
        actor.may_read(table)
            && actor.readable_columns(table).len() == table.columns.len()
            && (admits_all || !table.rls)
    };
    let mut tables = footprint
        .reads
        .iter()
        .filter_map(|id| actor.policy().catalog().relations.get(*id));
    let reads_public_data =
        actor.engine().has_roles() && !footprint.reads.is_empty() && tables.all(is_for_all);
    !footprint.has_effects && (footprint.looks_at_caller || reads_public_data)
}

impl Proposal {
    fn of_function(routine: &Routine, actor: &Actor) -> Self {
        let catalog = actor.policy().catalog();
        let footprint = in_light_of(Footprint::of(routine, catalog), actor);
        let is_procedure = routine.signature.as_ref().is_some_and(|it| it.is_procedure);
        // One that is refused although it has only the user's rights does something unusual, such
        // as reading a setting or the system catalog.
        let mut callees = footprint
            .routines
            .iter()
            .filter_map(|id| catalog.routines.get(*id));
        let has_owners_rights = callees.any(|it| it.security_definer);
        Self {
            name: name_in_config(routine, catalog),
            is_on: has_owners_rights && !is_procedure && is_safe(&footprint, actor),
            needs_a_tool: is_procedure || !footprint.writes.is_empty(),
            may_be_tool: routine.signature.is_some(),
            footprint,
        }
    }

    /// An entry opens every overload, so the least careful one speaks for all.
    fn and(mut self, other: Self) -> Self {
        let (own, more) = (&mut self.footprint, other.footprint);
        own.reads.extend(more.reads);
        own.writes.extend(more.writes);
        own.looks_at_caller &= more.looks_at_caller;
        own.has_effects |= more.has_effects;
        own.is_incomplete |= more.is_incomplete;
        self.is_on &= other.is_on;
        self.needs_a_tool |= other.needs_a_tool;
        self.may_be_tool &= other.may_be_tool;
        self
    }

    fn facts(&self, catalog: &Catalog) -> String {
        let Footprint {
            reads,
            writes,
            looks_at_caller,
            has_effects,
            is_incomplete,
            ..
        } = &self.footprint;
        let tables = |ids: &BTreeSet<Id>| {
            let tables = ids.iter().filter_map(|id| catalog.relations.get(*id));
            let names = BTreeSet::from_iter(tables.map(|it| it.full_name().to_string()));
            let more =
                (names.len() > MAX_NAMED).then(|| format!("and {} more", names.len() - MAX_NAMED));
            let list = names.into_iter().take(MAX_NAMED).chain(more);
            list.reduce(|a, b| format!("{a}, {b}"))
                .unwrap_or("no table".to_owned())
        };
        let effects = match (writes.is_empty(), has_effects) {
            (false, _) => format!("Writes {}.", tables(writes)),
            (true, true) => "May change something.".to_owned(),
            (true, false) => "Writes nothing.".to_owned(),
        };
        let caller = if *looks_at_caller {
            "Looks"
        } else {
            "Does NOT look"
        };
        let unread = if *is_incomplete {
            " Runs code that Rowgate cannot read."
        } else {
            ""
        };
        on_one_line(&format!(
            "Reads {}. {effects} {caller} at the caller.{unread}",
            tables(reads)
        ))
    }

    fn as_entry(&self, catalog: &Catalog) -> String {
        let (facts, off, name) = (self.facts(catalog), self.off(), self.quoted());
        format!(
            "\n# This view has its owner's rights, and so goes around row-level security.\n# {facts}\n\
             {off}[connectors.app.policy.tables.{name}]\n{off}bypass_rls = true\n"
        )
    }

    fn off(&self) -> &'static str {
        if self.is_on { "" } else { "# " }
    }

    /// A JSON string is a TOML string too.
    fn quoted(&self) -> String {
        on_one_line(&json!(self.name).to_string())
    }
}
