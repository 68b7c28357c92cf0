//! Finds words, names and numbers in prose.

const NUMBER_WORDS: &str = "zero one two three four five six seven eight nine ten eleven twelve";

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_char(c)).filter(|word| !word.is_empty())
}

/// Lower case, one space between words, straight apostrophes, and no Markdown escapes of `_`.
fn folded(text: &str) -> String {
    text.to_lowercase().replace('’', "'").replace("\\_", "_").split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn mentions(text: &str, part: &str) -> bool {
    folded(text).contains(&folded(part))
}

/// Whether `name` stands by itself, and not as a part of a longer name.
pub fn names(text: &str, name: &str) -> bool {
    let (text, name) = (folded(text), folded(name));
    text.match_indices(&name)
        .any(|(at, _)| !text[..at].ends_with(is_word_char) && !text[at + name.len()..].starts_with(is_word_char))
}

/// Whether `count` stands as a number of its own: not within a longer one, a date, a time, an id
/// or a decimal, and not as the number of a list's item or a table's row.
pub fn states_count(text: &str, count: u64) -> bool {
    let spelled = usize::try_from(count).ok().and_then(|count| NUMBER_WORDS.split(' ').nth(count));
    let mut in_numbered_table = false;
    text.to_lowercase().lines().any(|line| {
        let cells = line.trim_start().strip_prefix('|').and_then(|cells| cells.split_once('|'));
        in_numbered_table =
            cells.is_some_and(|(first, _)| in_numbered_table || ["#", "no.", ""].contains(&first.trim()));
        let line = cells.filter(|_| in_numbered_table).map_or(line, |(_, rest)| rest);
        let tokens = tokens(without_list_marker(line));
        tokens.iter().enumerate().any(|(at, token)| {
            let neighbour = |at: Option<usize>| at.and_then(|at| tokens.get(at)).copied().unwrap_or_default();
            let (before, after) = (neighbour(at.checked_sub(1)), neighbour(Some(at + 1)));
            let is_pronoun = *token == "one"
                && (after == "of" || ["no", "the", "this", "that", "each", "any", "which"].contains(&before));
            let is_scaled = ["hundred", "thousand", "million"].contains(&after);
            !is_scaled && (is_number(token, count) || (Some(*token) == spelled && !is_pronoun))
        })
    })
}

fn without_list_marker(line: &str) -> &str {
    let rest =
        line.trim_start_matches([' ', '\t', '*', '#', '>', '_']).trim_start_matches(|c: char| c.is_ascii_digit());
    let item = rest.strip_prefix(['.', ')']).and_then(|rest| rest.trim_start_matches(['*', '_']).strip_prefix(' '));
    item.filter(|item| !item.trim().is_empty()).unwrap_or(line)
}

/// Marks that join, such as the point in `7.5`, stay within a token, as does a sign in front.
fn tokens(line: &str) -> Vec<&str> {
    let pieces = line.split(|c: char| !is_word_char(c) && !".,:/-−%$".contains(c)).flat_map(|piece| piece.split("--"));
    let trimmed =
        pieces.map(|piece| piece.trim_end_matches(['.', ',', ':', '/', '-', '_']).trim_start_matches([',', ':', '_']));
    // `count:7` and `open,7` are two tokens; `12:07` and `1,007` are one.
    let after_label = |token: &'_ str| {
        token.rfind([':', ',']).filter(|at| token[..*at].ends_with(char::is_alphabetic)).map_or(0, |at| at + 1)
    };
    trimmed.map(|token| &token[after_label(token)..]).filter(|token| !token.is_empty()).collect()
}

fn is_number(token: &str, count: u64) -> bool {
    let mut groups = token.split(',');
    let is_grouped = groups.next().is_some() && groups.all(|group| group.len() == 3);
    is_grouped && token.replace(',', "") == count.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_must_stand_by_itself() {
        for text in [
            "7",
            "7!",
            "(7)",
            "There are 7.",
            "**7** tickets",
            "| 7 |",
            "count:7",
            "Seven, in all",
            "open - 7",
            "_7_",
            "1. There are 7",
        ] {
            assert!(states_count(text, 7), "{text}");
        }
        for text in [
            "17",
            "70",
            "-7",
            "−7",
            "7.5",
            "0.7",
            ".7",
            "7,500",
            "1,7",
            "07",
            "2026-09-7",
            "7:30",
            "12:7",
            "a7",
            "7th",
            "7%",
            "$7",
            "7-day",
            "9/7",
            "twenty-seven",
            "seventeen",
            "seven hundred",
            "7. Fix the export",
            "**7. Fix**",
            "**7.** Fix",
            "### 7) Fix",
            "| # | title |\n|---|---|\n| 7 | Fix |",
            "",
        ] {
            assert!(!states_count(text, 7), "{text}");
        }
        assert!(states_count("1,200 rows", 1_200) && states_count("just one ticket", 1));
        assert!(!states_count("no one, not one of them", 1));
    }

    #[test]
    fn a_name_must_stand_by_itself() {
        for (text, named) in [
            ("From `public.Audit_Logs`.", true),
            (r"audit\_logs", true),
            ("old_audit_logs", false),
            ("audit_logs2", false),
        ] {
            assert_eq!(names(text, "audit_logs"), named, "{text}");
        }
    }
}
