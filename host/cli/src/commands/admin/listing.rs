//! Prints a list as a table or as JSON.

use anyhow::Result;
use comfy_table::{Table, presets};
use serde::Serialize;

use crate::args::{Format, ListArgs};
use crate::terminal;

pub(super) fn print<T: Serialize, const N: usize>(
    items: &[T],
    args: &ListArgs,
    header: [&str; N],
    row: impl Fn(&T) -> [String; N],
) -> Result<()> {
    let text = match args.format {
        Format::Json => serde_json::to_string_pretty(items)?.lines().map(one_line).collect::<Vec<_>>().join("\n"),
        Format::Text => {
            let mut table = Table::new();
            table.load_style(presets::NOTHING).set_header(header);
            table.add_rows(items.iter().map(|item| row(item).map(|text| cell(&text))));
            for column in table.column_iter_mut() {
                column.set_padding((0, 2));
            }
            table.trim_fmt()
        }
    };
    Ok(terminal::print(&text)?)
}

fn cell(text: &str) -> String {
    if text.is_empty() { "-".to_owned() } else { one_line(text) }
}

/// JSON escapes for whatever would let stored text forge a row, or turn its neighbours round.
fn one_line(text: &str) -> String {
    let steers = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().map(|c| if steers(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() }).collect()
}
