//! Judges functions. The gate knows no types, so a name passes only if all it can mean passes.

use std::collections::HashSet;
use std::rc::Rc;

use rowgate_model::catalog::{Body, Id, Index, Object, Origin, Routine};
use rowgate_model::name::{Name, nearest};
use rowgate_model::{Code, Failure};

use super::place::{Holder, Place, Reader};
use super::review::{Refusal, Review, Verdict, Visit};
use super::settings;
use crate::Actor;
use crate::allowlist;
use crate::parser::definition;
use crate::parser::refusals::not_a_read;
use crate::parser::uses::{Call, Field, Source, Uses};
use crate::resolved::unexposed;

/// How a function comes to be called.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    /// `is_alone` says that the call can mean no other overload.
    Written { is_alone: bool },
    /// By an operator, a cast, an aggregate, or as a field of a row.
    Implied,
}

impl<'a> Review<'a> {
    pub(super) fn call(&mut self, call: &Call, uses: &Uses, place: &Place) -> Verdict {
        let path = place.path();
        let overloads = self.catalog.routines.candidates(&call.name, &path);
        // In FROM, `unnest(a, b)` stands for one call for each array.
        let mut known = call
            .arity
            .is_none_or(|arity| arity > 1 && call.name == Name::bare("unnest"));
        let meant = overloads
            .iter()
            .filter(|routine| call.arity.is_none_or(|arity| routine.accepts(arity)));
        for routine in meant.clone() {
            known = true;
            // Helpers such as `auth.uid()` need `current_setting`, which is otherwise refused
            // because settings can hold secrets.
            let is_open = place.is_stored() && reads_open_setting(routine, call);
            if let Some(name) = settings::custom_setting(routine, call).filter(|_| !is_open) {
                settings::ensure_may_read(self.actor, &name, place.is_stored())?;
            } else if !is_open && !settings::reads_plain_setting(routine, call) {
                let is_alone = meant.clone().count() == 1;
                self.routine(routine, Route::Written { is_alone }, place)?;
            }
        }
        if !place.is_followed {
            self.keep_masked_out(call, &Vec::from_iter(meant.copied()), uses, place)?;
        }

        // `name(x)` is also a cast.
        if let Some(ty) = self
            .catalog
            .types
            .resolve(&call.name, &path)
            .filter(|_| call.arity.is_none_or(|n| n == 1))
        {
            known = true;
            self.cast_to(ty, place)?;
        }
        if known {
            return Ok(());
        }
        let arity = call.arity.unwrap_or_default();
        let reason = format!(
            "function {} with {arity} argument(s) does not exist",
            call.name
        );
        let builtin = self
            .catalog
            .routines
            .iter()
            .filter(|routine| allowlist::is_harmless(routine));
        let hint = match nearest(&call.name.name, builtin.map(Object::name)) {
            _ if !overloads.is_empty() => "It takes a different number of arguments.".to_owned(),
            Some(near) => format!("The dialect is PostgreSQL; the nearest name there is {near}."),
            None => {
                "The dialect is PostgreSQL. A function outside the search path needs its schema in front.".to_owned()
            }
        };
        Err(Refusal::unknown("42883", reason, hint))
    }

    /// `x.f` is `f(x)` where `x` has no column `f`. A table's or a subquery's `x` is a row, so
    /// that a column may share its name with any function that takes no row.
    pub(super) fn field(
        &mut self,
        field: &Field,
        uses: &Uses,
        variables: &[String],
        place: &Place,
    ) -> Verdict {
        let (name, path) = (Name::bare(&field.name), place.path());
        let returns_row = |function: &Name| {
            let is_cast = self.catalog.types.resolve(function, &path).is_some();
            !is_cast
                && self
                    .catalog
                    .routines
                    .candidates(function, &path)
                    .iter()
                    .all(|found| found.returns_row)
        };
        let is_plain = |source: &Source| {
            !source.columns.contains(&field.name)
                && !source.function.as_ref().is_some_and(returns_row)
        };
        let any_value = field
            .qualifier
            .as_ref()
            .is_none_or(|x| variables.contains(x) || uses.sources_named(x).any(is_plain));
        let routines = self.catalog.routines.candidates(&name, &path);
        let mut routines = routines
            .into_iter()
            .filter(|routine| routine.accepts(1) && (any_value || routine.takes_row));
        let cast = self
            .catalog
            .types
            .resolve(&name, &path)
            .filter(|ty| any_value && ty.relation.is_none());
        let verdict = routines.try_for_each(|routine| self.implied(routine, place));
        verdict
            .and_then(|()| cast.map_or(Ok(()), |ty| self.cast_to(ty, place)))
            .map_err(|mut refusal| {
                let hint = refusal.failure.hint.take().unwrap_or_default();
                refusal.failure.hint = Some(format!(
                    "If {name} is a column, write it with nothing in front. {hint}"
                ));
                refusal
            })
    }

    pub(super) fn routine_by_id(&mut self, id: Id, place: &Place) -> Verdict {
        match self.catalog.routines.get(id) {
            Some(routine) => self.implied(routine, place),
            None => Err(not_a_read("It calls a function that the catalog lacks.").into()),
        }
    }

    fn implied(&mut self, routine: &'a Routine, place: &Place) -> Verdict {
        self.routine(routine, Route::Implied, place)?;
        self.ensure_clear_of_masks(routine)
    }

    /// Judges all but what it does with masked columns.
    fn routine(&mut self, routine: &'a Routine, route: Route, place: &Place) -> Verdict {
        let builtin = routine.origin == Origin::Builtin;
        let is_harmless = if builtin && allowlist::is_name_lookup(&routine.name) {
            !self.policy.hides_names()
        } else {
            allowlist::is_harmless(routine)
        };
        if is_harmless || self.is_vouched_for(routine, place) {
            self.types.note_call(routine);
            self.needs_fences |= !is_harmless;
            return Ok(());
        }
        // Only a call that is written out, and can mean nothing else, can be replaced.
        let is_inlined = self.policy.inlines(routine)
            && place.holder != Holder::Code
            && route == Route::Written { is_alone: true };
        if !self.first(
            Visit::Routine {
                id: routine.id,
                is_inlined,
            },
            place,
        ) {
            return Ok(());
        }
        let name = if builtin {
            Name::bare(&routine.name)
        } else {
            routine.full_name()
        };
        let is_applications = place.is_behind_api || place.is_of_type;
        if !(builtin || is_applications || self.policy.opens_functions_of(&routine.schema)) {
            return Err(unexposed(
                Code::FunctionDenied,
                &format!("The function {name}"),
                &routine.schema,
            )
            .into());
        }
        let (cause, instead) = match routine.name.as_str() {
            "set_config" if builtin => {
                let hint = "The host fixes the user, the role and the settings. Query as the current user.";
                return Err(Failure::blocked(
                    Code::FunctionDenied,
                    "The function set_config could change who this query runs as.",
                    hint,
                )
                .into());
            }
            "current_setting" if builtin && self.catalog.is_supabase() => (
                "Settings can hold secrets.".to_owned(),
                "For the caller's claims, use auth.uid() or auth.jwt().",
            ),
            "current_setting" if builtin => (
                "Settings can hold secrets.".to_owned(),
                "Only the caller's own settings can be read, each by its name in quotes.",
            ),
            lookup if builtin && allowlist::is_name_lookup(lookup) => (
                "It can reveal the names of tables, and the policy hides some tables or columns."
                    .to_owned(),
                "Leave it out.",
            ),
            _ if builtin => (
                "It can have effects, or read more than this user's rows.".to_owned(),
                "Leave it out.",
            ),
            _ => match self.body(routine, is_inlined, place) {
                Ok(()) => return Ok(()),
                // A lock is temporary, so it must not be reported as a fault of the function.
                Err(inner) if inner.failure.is_locked() => return Err(inner),
                Err(inner)
                    if inner
                        .failure
                        .hint
                        .as_ref()
                        .is_some_and(|hint| hint.contains("--set")) =>
                {
                    let reason = format!("The function {name} is refused. {}", self.cause(&inner));
                    return Err(Failure {
                        reason,
                        ..*inner.failure
                    }
                    .into());
                }
                Err(inner) => (self.cause(&inner), "Query the tables directly."),
            },
        };
        let hint = if self.policy.struck(routine) {
            format!(
                "{instead} It is listed, but no row scope holds inside it. {}",
                line_to_add("trusted", routine)
            )
        } else {
            format!("{instead} {}", line_to_add("functions", routine))
        };
        Err(Failure::blocked(
            Code::FunctionDenied,
            format!("The function {name} is refused. {cause}"),
            hint,
        )
        .into())
    }

    /// By the operator, or by the database's own policies. Either holds for it as the caller runs
    /// it, not for a copy that its owner made.
    fn is_vouched_for(&mut self, routine: &Routine, place: &Place) -> bool {
        if place.reader == Reader::Snapshot || self.policy.lists(routine) {
            return place.reader != Reader::Snapshot;
        }
        let is_exposed = place.is_behind_api || self.policy.opens_functions_of(&routine.schema);
        let may_call = routine.security_definer && is_exposed && self.actor.may_run(routine);
        let footprint = may_call.then(|| self.policy.helper(routine)).flatten();
        self.footprints.extend(footprint);
        footprint.is_some()
    }

    /// An application's function passes if it runs as the caller and all that it does would pass.
    fn body(&mut self, routine: &'a Routine, is_inlined: bool, place: &Place) -> Verdict {
        if routine.security_definer {
            return Err(not_a_read("It runs with its owner's rights (SECURITY DEFINER).").into());
        }
        if let Some((setting, _)) = routine
            .settings()
            .find(|(name, _)| !allowlist::is_harmless_setting(name))
        {
            return Err(not_a_read(&format!("It sets {setting}.")).into());
        }
        let mut inside = place.called(self.policy.opens_schema(&routine.schema));
        // The default of an argument is an expression, which runs when a call leaves it out.
        if let Some(defaults) = &routine.defaults {
            self.uses(definition::as_expressions(defaults)?, &[], &inside)?;
        }
        routine
            .types
            .iter()
            .try_for_each(|id| self.value_of(*id, true, &inside))?;
        if let Some(path) = own_path(self.actor, routine) {
            inside.session_path = path;
        }
        if let Body::Aggregate(parts) = &routine.body {
            return parts
                .iter()
                .try_for_each(|id| self.routine_by_id(*id, &inside));
        }
        // A body that is stored as a string has its names resolved when it runs, by the search path
        // that is then in force.
        inside.bound = matches!(routine.body, Body::BoundSql(_));
        inside.is_followed = true;
        let uses = definition::of_body(routine)?;
        let variables = match routine.body {
            Body::Sql(_) => routine.plain_arguments.as_slice(),
            _ => &[],
        };
        if is_inlined {
            inside.holder = Holder::View;
            self.in_place_of_call(routine, uses, variables, &inside)?;
        }
        self.uses(uses, variables, &inside)
    }

    /// An inlined query keeps its tables, but its other names are looked up by the caller's search
    /// path. That must find all that its own does, and whatever else it finds must pass too.
    fn in_place_of_call(
        &mut self,
        routine: &Routine,
        uses: &Uses,
        variables: &[String],
        inside: &Place,
    ) -> Verdict {
        if !self.actor.may_run(routine) {
            return Err(not_a_read("The database does not let this user run it.").into());
        }
        let (catalog, own, callers) = (self.catalog, inside.path(), self.actor.search_path());
        let is_kept = uses
            .calls
            .iter()
            .all(|it| is_found_alike(&catalog.routines, &it.name, &own, callers))
            && uses
                .operators
                .iter()
                .all(|it| is_found_alike(&catalog.operators, &it.name, &own, callers))
            && uses.types.iter().all(|it| {
                let id = |path| catalog.types.resolve(&it.name, path).map(Object::id);
                id(&own) == id(callers)
            });
        if !is_kept {
            return Err(not_a_read(
                "It reads rows that the policy filters, and needs its own search path.",
            )
            .into());
        }
        let there = Place {
            session_path: callers.into(),
            bound: false,
            ..inside.clone()
        };
        self.code(uses, variables, &there)
    }
}

fn is_found_alike<T: Object>(
    index: &Index<T>,
    name: &Name,
    own: &[String],
    other: &[String],
) -> bool {
    let found = index.candidates(name, other);
    index
        .candidates(name, own)
        .iter()
        .all(|it| found.iter().any(|same| same.id() == it.id()))
}

/// The end of a hint.
pub(super) fn line_to_add(list: &str, routine: &Routine) -> String {
    let name = serde_json::json!(routine.full_name().to_string());
    format!(
        "If it is safe, the operator can add it to `policy.{list}` in host.toml: {list} = [{name}]"
    )
}

/// The caller's own claims, as `auth.uid()` reads them, or the time zone.
fn reads_open_setting(routine: &Routine, call: &Call) -> bool {
    let is_open = |setting: &String| is_claim(setting) || setting.eq_ignore_ascii_case("timezone");
    routine.origin == Origin::Builtin
        && routine.name == "current_setting"
        && call.constant.as_ref().is_some_and(is_open)
}

/// Also what a pre-request function has worked out from the claims, which by custom it keeps beside
/// them.
fn is_claim(setting: &str) -> bool {
    setting.starts_with("request.")
}

pub(super) fn own_path(actor: &Actor, routine: &Routine) -> Option<Rc<[String]>> {
    Some(actor.role_facts.expand_path(routine.search_path()?).into())
}

/// The application's functions that `uses` may call.
fn called<'a>(actor: &'a Actor, uses: Option<&Uses>, path: &[String]) -> Vec<&'a Routine> {
    let calls = uses.into_iter().flat_map(|uses| &uses.calls);
    let routines =
        calls.flat_map(|call| actor.policy.catalog.routines.candidates(&call.name, path));
    routines
        .filter(|callee| callee.origin == Origin::Application)
        .collect()
}

pub(super) fn callees<'a>(actor: &'a Actor, routine: &Routine) -> Vec<&'a Routine> {
    called(
        actor,
        definition::of_body(routine).ok(),
        &own_path(actor, routine).unwrap_or_else(|| actor.search_path().into()),
    )
}

/// Whether `uses` reads the caller's claims or role, itself or through any function.
pub(super) fn asks_who(actor: &Actor, uses: &Uses) -> bool {
    let asks = |uses: &Uses| {
        uses.names_user
            || uses
                .calls
                .iter()
                .any(|call| call.constant.as_deref().is_some_and(is_claim))
    };
    let (mut pending, mut seen) = (
        called(actor, Some(uses), actor.search_path()),
        HashSet::new(),
    );
    while let Some(routine) = pending.pop() {
        if definition::of_body(routine).is_ok_and(asks) {
            return true;
        }
        pending.extend(
            callees(actor, routine)
                .into_iter()
                .filter(|callee| seen.insert(callee.id)),
        );
    }
    asks(uses)
}
