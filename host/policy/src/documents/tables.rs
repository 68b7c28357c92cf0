//! Lists and describes tables.

use serde_json::{Value, json};

use super::compact;
use crate::catalog::{Attribute, Clause, ForeignKey, Object, Relation, RelationKind};
use crate::name::quote_if_needed;
use crate::{Actor, Approved, Result};

impl Actor {
    pub fn describe_database(&self, overview: Option<&str>) -> Value {
        let version = &self.policy.catalog.version;
        compact(json!({"engine": "postgres", "version": version, "role": self.db_role(), "overview": overview}))
    }

    /// Every table and view, with partitions folded into their parent.
    pub fn list_tables(&self) -> Value {
        self.visible_relations()
            .filter(|relation| !relation.is_partition)
            .map(|relation| self.summary(relation))
            .collect()
    }

    pub fn describe_table(&self, name: &str) -> Result<Value> {
        let table = self.table(name)?;
        let clauses = |clauses: &[Clause]| -> Value {
            let shown = clauses.iter().filter(|clause| !self.policy.mentions_secret(&clause.name));
            shown
                .map(|clause| json!({"name": clause.name, "definition": self.policy.shown(&clause.definition)}))
                .collect()
        };
        let refusal = self.read_whole(table).err();
        let mut description = self.summary(table);
        description["columns"] = table.columns.iter().map(|column| self.column(table, column)).collect();
        description["primary_key"] = json!(table.primary_key);
        description["unique"] = json!(table.unique);
        description["foreign_keys"] = table.foreign_keys.iter().filter_map(|key| self.foreign_key(key)).collect();
        description["checks"] = clauses(&table.checks);
        description["indexes"] = clauses(&table.indexes);
        description["partition_key"] = json!(table.partition_key);
        description["definition"] = json!(self.screened(table.definition.as_ref().map(|view| view.text().trim())));
        description["refused"] = json!(refusal.map(|failure| failure.reason));
        Ok(compact(description))
    }

    /// The gate's verdict on reading all of a relation.
    pub(super) fn read_whole(&self, table: &Relation) -> Result<Approved> {
        self.approve_unbound(&format!("table {}", table.full_name()))
    }

    fn summary(&self, table: &Relation) -> Value {
        let descendants = self.policy.catalog.descendants(table).len();
        let stands_alone = table.definition.is_none() && table.parents.is_empty() && descendants == 0;
        let partitioned = table.kind == RelationKind::PartitionedTable;
        compact(json!({
            "schema": table.schema,
            "name": table.name,
            "sql_name": self.name_for(table).to_string(),
            "kind": table.kind,
            "rls": table.rls,
            "readable": self.may_select(table) && (stands_alone || self.read_whole(table).is_ok()),
            "partitions": partitioned.then_some(descendants),
            "comment": self.screened(table.comment.as_deref()),
        }))
    }

    fn column(&self, table: &Relation, column: &Attribute) -> Value {
        compact(json!({
            "name": column.name,
            "type": self.policy.shown(&column.declared_type),
            "nullable": column.nullable,
            "default": self.screened(column.default.as_deref()),
            "generated": self.screened(column.generated.as_deref()),
            "values": self.allowed_values(table, column),
            "comment": self.screened(column.comment.as_deref()),
        }))
    }

    /// The labels of an enum, or the list in a check of the form `column IN (…)`.
    fn allowed_values(&self, table: &Relation, column: &Attribute) -> Option<Vec<String>> {
        let catalog = &self.policy.catalog;
        let ty = catalog.base_type(column.type_id)?;
        let labels = &ty.element.and_then(|id| catalog.base_type(id)).unwrap_or(ty).labels;
        if !labels.is_empty() {
            return Some(labels.clone());
        }
        table.checks.iter().find_map(|check| listed_values(&check.definition, &quote_if_needed(&column.name)))
    }

    fn foreign_key(&self, key: &ForeignKey) -> Option<Value> {
        let target = self.policy.catalog.relations.get(key.references).filter(|target| self.sees(target))?;
        Some(json!({
            "name": key.name,
            "columns": key.columns,
            "references": self.name_for(target).to_string(),
            "referenced_columns": key.referenced_columns,
            "on_delete": key.on_delete,
        }))
    }

    pub(super) fn screened<'a>(&self, text: Option<&'a str>) -> Option<&'a str> {
        text.map(|text| self.policy.shown(text))
    }
}

/// Reads `CHECK (column = ANY (ARRAY['a'::text, …]))`, as the server prints `column IN ('a', …)`.
fn listed_values(check: &str, column: &str) -> Option<Vec<String>> {
    let (mut values, mut skeleton) = (Vec::<String>::new(), String::new());
    let mut escaped_quote = false;
    for (at, piece) in check.split('\'').enumerate() {
        match values.last_mut() {
            Some(value) if at % 2 == 1 && escaped_quote => value.extend(["'", piece]),
            _ if at % 2 == 1 => values.push(piece.to_owned()),
            _ => skeleton.push_str(piece),
        }
        escaped_quote = piece.is_empty() && at % 2 == 0;
    }
    let skeleton =
        ["::character varying", "::text[]", "::text", "(", ")"].iter().fold(skeleton, |s, noise| s.replace(noise, ""));
    let commas = ", ".repeat(values.len().checked_sub(1)?);
    (skeleton == format!("CHECK {column} = ANY ARRAY[{commas}]")).then_some(values)
}

#[cfg(test)]
mod tests {
    use super::listed_values;

    #[test]
    fn only_a_plain_list_gives_allowed_values() {
        for (check, values) in [
            ("CHECK (s = ANY (ARRAY['a'::text, 'it''s'::text, ''::text]))", Some(vec!["a", "it's", ""])),
            (
                "CHECK (s::text = ANY (ARRAY['a'::character varying, 'b'::character varying]::text[]))",
                Some(vec!["a", "b"]),
            ),
            ("CHECK (t = ANY (ARRAY['a'::text, 'b'::text]))", None),
            ("CHECK ((s = ANY (ARRAY['a'::text, 'b'::text])) OR n > 1)", None),
            ("CHECK (s = ANY (ARRAY['a'::text, t]))", None),
            ("CHECK (s > 0)", None),
        ] {
            let expected = values.map(|values| values.into_iter().map(str::to_owned).collect());
            assert_eq!(listed_values(check, "s"), expected, "{check}");
        }
    }
}
