//! The `where` clause of a report. A value that is absent or empty adds no condition.

use jiff::Timestamp;
use rowgate_db::store::Value;

use crate::buffer::table::{Params, label};

pub(super) struct Filter {
    pub sql: String,
    pub params: Params,
}

impl Filter {
    /// From `since`, up to but not including `until`.
    pub fn between(since: Option<Timestamp>, until: Option<Timestamp>) -> Self {
        let all = Self { sql: "true".to_owned(), params: Params::default() };
        all.and("began_us >=", since.map(Timestamp::as_microsecond))
            .and("began_us <", until.map(Timestamp::as_microsecond))
    }

    pub fn and(mut self, comparison: &str, value: impl Into<Value>) -> Self {
        match value.into() {
            Value::Null => {}
            value => self.sql += &format!(" and {comparison} {}", self.params.bind(value)),
        }
        self
    }

    pub fn named(self, column: &str, name: Option<&str>) -> Self {
        self.and(&format!("{column} ="), given(name).map(label))
    }

    /// Looks in the entry's JSON, so the text is escaped as it is there, and then for `like`.
    pub fn containing(mut self, text: Option<&str>) -> Self {
        if let Some(text) = given(text) {
            let json = serde_json::Value::from(text).to_string();
            let plain = json[1..json.len() - 1].replace('!', "!!").replace('%', "!%").replace('_', "!_");
            self.sql += &format!(" and lower(entry) like lower({}) escape '!'", self.params.bind(format!("%{plain}%")));
        }
        self
    }

    pub fn before(mut self, place: Option<(i64, String)>) -> Self {
        if let Some((began_us, id)) = place {
            self.sql += &format!(" and (began_us, id) < ({}, {})", self.params.bind(began_us), self.params.bind(id));
        }
        self
    }
}

pub(super) fn given(text: Option<&str>) -> Option<&str> {
    text.filter(|text| !text.is_empty())
}
