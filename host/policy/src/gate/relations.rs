//! Judges relations: nothing hidden, and no route around a table's row-level security.

use rowgate_model::catalog::{Attribute, Object, Relation, RelationKind};
use rowgate_model::name::Name;
use rowgate_model::{Code, Failure};

use super::functions;
use super::place::{Holder, Place, Reader};
use super::review::{Refusal, Review, Verdict, Visit};
use crate::allowlist;
use crate::parser::definition;
use crate::parser::uses::RelationUse;

impl<'a> Review<'a> {
    pub(super) fn relation_use(&mut self, used: &RelationUse, place: &Place) -> Verdict {
        let Some(relation) = self.catalog.relations.resolve(&used.name, &place.path()) else {
            let reason = format!("relation {} does not exist", used.name);
            return Err(Refusal::unknown(
                "42P01",
                reason,
                self.actor.table_hint(&used.name.name),
            ));
        };
        if !self.first(
            Visit::Relation {
                id: relation.id,
                with_children: used.with_children,
            },
            place,
        ) {
            return Ok(());
        }
        if self.is_hidden_from(place, relation) && !allowlist::is_harmless_view(relation) {
            return Err(self.actor.hidden(relation, &used.name).into());
        }
        let children = if used.with_children {
            self.catalog.descendants(relation)
        } else {
            Vec::new()
        };
        // Reading a parent returns its children's rows too. The refusal names only the parent, so
        // that the hidden child's name stays secret.
        if children.iter().any(|child| self.policy.hides(child)) {
            return Err(self.actor.hidden(relation, &used.name).into());
        }
        if relation.is_locked {
            return Err(Failure::locked(self.policy.shown(&used.name.to_string(), None)).into());
        }
        self.needs_fences |= place.is_stored() && !self.may_read_whole(relation);
        self.computes_with_masked |= (!place.is_followed || relation.is_table())
            && self.policy.computes_with_masked(relation);
        let excused = self.policy.table(relation).bypasses_rls;
        // An excused view's own conditions stand in for row-level security.
        self.needs_fences |= excused && relation.definition.is_some();
        let reader = if excused {
            Reader::Excused
        } else {
            place.reader
        };
        match relation.kind {
            RelationKind::Table | RelationKind::PartitionedTable | RelationKind::ForeignTable => {
                self.tables.insert(relation.id);
                self.table(relation, &children, reader)?;
            }
            RelationKind::View | RelationKind::MaterializedView if relation.system => {}
            RelationKind::View | RelationKind::MaterializedView => {
                self.view(relation, &used.name, reader, place)?
            }
            RelationKind::Sequence if excused => {}
            RelationKind::Sequence => {
                let reason = format!(
                    "{} is a sequence, which counts every user's rows.",
                    used.name
                );
                return Err(denied(
                    reason,
                    "Count the rows of the table instead.",
                    relation,
                ));
            }
        }
        self.ensure_rewritable(relation, used, reader, place)?;
        self.rows_of(relation, place)
    }

    fn is_hidden_from(&self, place: &Place, relation: &Relation) -> bool {
        if !place.is_behind_api {
            return self.policy.closes(relation);
        }
        // Without row-level security, nothing else would stop a view that has its owner's rights.
        let is_guarded = relation.rls || matches!(place.reader, Reader::Caller | Reader::Excused);
        self.policy.hides(relation) && !(self.policy.table(relation).is_built_upon && is_guarded)
    }

    fn may_read_whole(&self, relation: &Relation) -> bool {
        let is_granted = |column: &Attribute| {
            self.actor
                .is_granted("SELECT", relation, Some(&column.name))
        };
        self.actor.sees(relation) && relation.columns.iter().all(is_granted)
    }

    /// A filter holds only where the rewrite can put it in.
    fn ensure_rewritable(
        &self,
        relation: &Relation,
        used: &RelationUse,
        reader: Reader,
        place: &Place,
    ) -> Verdict {
        let (policy, typed) = (self.policy.table(relation), &used.name);
        let may_read_beneath = || {
            self.catalog
                .sources(relation)
                .all(|table| self.actor.may_select(table))
        };
        let reason = match relation.kind {
            _ if place.holder == Holder::Code && policy.is_filtered() => {
                format!(
                    "It reads {typed}, of which the policy shows only some rows, and they can be filtered only in a function that is one query with plain arguments."
                )
            }
            _ if !policy.is_written_out() => return Ok(()),
            // Its query takes its place, and so runs with the caller's rights.
            RelationKind::View if reader != Reader::Excused && may_read_beneath() => {
                // The server never sees the view's name after the rewrite, so it cannot check the
                // grant on the view itself.
                let ungranted = Failure::new(
                    Code::PermissionDenied,
                    format!("permission denied for view {typed}"),
                );
                return if self.actor.may_select(relation) {
                    Ok(())
                } else {
                    Err(ungranted.with_sqlstate("42501").into())
                };
            }
            _ if relation.is_table() && !used.with_children => return Ok(()),
            _ if !policy.has_filter_beneath => format!(
                "{typed} computes with something that the policy hides, which can be left out only for a user who may read the tables beneath it."
            ),
            _ => format!(
                "{typed} has rows that the policy leaves out, and they cannot be filtered there."
            ),
        };
        Err(Failure::blocked(Code::TableDenied, reason, "Query the tables beneath it.").into())
    }

    /// Postgres applies the policies of the table that is named, not those of its parent or its
    /// children, and applies them to whoever reads it.
    fn table(&self, table: &Relation, children: &[&Relation], reader: Reader) -> Verdict {
        if reader == Reader::Excused {
            return Ok(());
        }
        let name = self.actor.name_for(table);
        if let Some(parent) = self
            .catalog
            .protected_ancestor(table)
            .filter(|_| table.is_partition || !table.rls)
        {
            let parent = self.actor.name_for(parent);
            let parent = self.policy.shown(&parent, None);
            let reason = format!(
                "{name} is part of {parent}, and reading it directly skips that table's row-level security."
            );
            return Err(denied(reason, &format!("Query {parent} instead."), table));
        }
        let protected =
            |child: &&&Relation| child.rls || self.catalog.protected_ancestor(child).is_some();
        if let Some(child) = children.iter().filter(|_| !table.rls).find(protected) {
            let child = self.actor.name_for(child);
            let reason = format!(
                "{name} includes the rows of {child}, without the row-level security that guards them."
            );
            return Err(denied(
                reason,
                &format!("Query {child}, or ONLY {name}."),
                table,
            ));
        }
        let reason = match reader {
            Reader::Owner | Reader::OwnerUnshielded if table.rls => {
                format!(
                    "It reads {name} with its owner's rights, around that table's row-level security."
                )
            }
            Reader::Snapshot if table.rls => {
                format!("It holds a copy of {name}, to which row-level security does not apply.")
            }
            Reader::OwnerUnshielded if !self.actor.may_select(table) => {
                let reason = "Only the view's filter keeps users' rows apart, and a query's own conditions could run before that filter.";
                let hint = "The operator can set `security_barrier = true` on it with ALTER VIEW.";
                return Err(Failure::blocked(Code::TableDenied, reason, hint).into());
            }
            _ => return Ok(()),
        };
        let instead = match self.policy.closes(table) {
            true => "Query the tables that list_tables shows.".to_owned(),
            false => format!("Query {name} instead."),
        };
        let failure = Failure::blocked(Code::TableDenied, reason, instead);
        Err(Refusal {
            wrong_reader: true,
            ..failure.into()
        })
    }

    fn view(&mut self, view: &'a Relation, typed: &Name, reader: Reader, place: &Place) -> Verdict {
        let materialized = view.kind == RelationKind::MaterializedView;
        let uses = view.definition.as_ref().map(definition::as_queries);
        let inside = match reader {
            Reader::Excused | Reader::Snapshot => reader,
            _ if materialized => Reader::Snapshot,
            _ if view.security_invoker || view.owner == self.actor.db_role() => Reader::Caller,
            _ if !view.security_barrier
                && matches!(uses, Some(Ok(uses)) if functions::asks_who(self.actor, uses)) =>
            {
                Reader::OwnerUnshielded
            }
            Reader::OwnerUnshielded => reader,
            _ => Reader::Owner,
        };
        let verdict = match uses {
            Some(Ok(uses)) => self.uses(uses, &[], &place.within(inside)),
            Some(Err(failure)) => Err(failure.into()),
            None => {
                Err(Failure::new(Code::TableDenied, "Its definition could not be read.").into())
            }
        };
        verdict.map_err(|inner| {
            // A lock is temporary, so it must not be reported as a fault of the view.
            if inner.failure.is_locked() {
                return inner;
            }
            let kind = if materialized {
                "materialized view"
            } else {
                "view"
            };
            let reason = format!("The {kind} {typed} is refused. {}", self.cause(&inner));
            let instead = self
                .advice(&inner)
                .unwrap_or("Query the tables that list_tables shows.");
            if !inner.wrong_reader {
                let code = if inner.failure.code == Code::FunctionDenied {
                    Code::FunctionDenied
                } else {
                    Code::TableDenied
                };
                Failure::blocked(code, reason, instead).into()
            } else if matches!(inside, Reader::Owner | Reader::OwnerUnshielded) {
                let fix = format!(
                    "alter view {} set (security_invoker = true)",
                    view.full_name()
                );
                denied(
                    reason,
                    &format!("{instead} To make the view obey it, the operator can run `{fix}`."),
                    view,
                )
            } else if materialized {
                denied(reason, instead, view)
            } else {
                inner
            }
        })
    }
}

fn denied(reason: String, instead: &str, relation: &Relation) -> Refusal {
    let entry = format!("policy.tables.\"{}.{}\"", relation.schema, relation.name);
    let hint = format!(
        "{instead} If this is meant for everyone, the operator can set `bypass_rls = true` under `{entry}`."
    );
    Failure::blocked(Code::TableDenied, reason, hint).into()
}
