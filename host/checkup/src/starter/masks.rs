//! Picks the masks of a new policy, by the names and types of columns.
//!
//! A column that looks secret is removed. A mask for a personal one is only proposed, since it
//! keeps the agent from looking a person up.

use std::collections::BTreeMap;

use rowgate_model::catalog::{Attribute, Relation, ValueType};
use rowgate_policy::{Actor, Mask};
use serde_json::json;

use super::{name_in_config, on_one_line};

/// Each of these lists has the words with which a name ends.
const SECRETS: &str = "password, passwd, pwd, passphrase, passcode, secret, secrets, token, jwt, \
    salt, credential, credentials, otp, totp, apikey, privatekey, secretkey, accesstoken, \
    passwordhash, api key, api keys, secret key, private key, access key, encryption key, \
    signing key, license key, auth key, session key, service key, service role key, master key, \
    client key, app key, webhook key, stream key, ssh key, recovery key, recovery code, \
    recovery codes, backup codes, verification code, reset code, auth code, authorization code, \
    otp code, otp seed, code verifier, connection string, webhook, webhook url, cvv, cvc, pin";
/// They may follow a secret's name, or name the secret of a table such as `api_keys`.
const FORMS: &str = "hash, hashed, digest, encrypted, enc, ciphertext, value, plain, raw, key";
const PSEUDONYMS: &str = "email, e mail, email address, phone, phone number, mobile, \
    mobile number, telephone, ip, ip address, ssn, social security number, national id, tax id, \
    passport, passport number, birthday, birth date, birthdate, date of birth, dob";
const LAST_FOUR: &str = "card number, credit card, iban, account number, bank account";

/// By the name of each table, the masks that its columns call for.
pub(super) struct Masks(BTreeMap<String, Vec<(String, Mask)>>);

impl Masks {
    /// A table that the user cannot read counts too, since a view or a function may read it.
    pub fn of(actor: &Actor) -> Self {
        let (policy, catalog) = (actor.policy(), actor.policy().catalog());
        let is_own = |table: &&Relation| table.is_table() && !policy.hides(table);
        let masks = |table: &Relation| {
            let parents = catalog.ancestors(table);
            let is_inherited = |name: &str| parents.iter().any(|it| it.column(name).is_some());
            let own = table.columns.iter().filter(|it| !is_inherited(&it.name));
            let masks = Vec::from_iter(
                own.filter_map(|it| Some((it.name.clone(), mask_for(&table.name, it)?))),
            );
            (!masks.is_empty()).then(|| (name_in_config(table, catalog), masks))
        };
        Self(
            catalog
                .relations
                .iter()
                .filter(is_own)
                .filter_map(masks)
                .collect(),
        )
    }

    pub fn has(&self, table: &str) -> bool {
        self.0.contains_key(table)
    }

    pub fn as_entries(&self) -> String {
        if self.0.is_empty() {
            return String::new();
        }
        let entries = self.0.iter().map(|(table, masks)| entry(table, masks));
        include_str!("masks.toml.in").to_owned() + &String::from_iter(entries)
    }
}

fn entry(table: &str, masks: &[(String, Mask)]) -> String {
    // A JSON string is a TOML string too.
    let quoted = |name: &str| json!(name).to_string().replace('\u{7f}', r"\u007f");
    let pair =
        |(column, mask): &(String, Mask)| format!("{} = \"{}\"", quoted(column), mask.name());
    let is_on = |(_, mask): &(String, Mask)| *mask == Mask::Remove;
    let header = on_one_line(&format!("connectors.app.policy.tables.{}", quoted(table)));
    if masks.iter().any(is_on) {
        let line = |it| format!("{}{}\n", if is_on(it) { "" } else { "# " }, pair(it));
        return format!(
            "\n[{header}.mask]\n{}",
            String::from_iter(masks.iter().map(line))
        );
    }
    // Without its header, a bare column would join the masks above. Among those, `mask` is an error.
    let pairs = Vec::from_iter(masks.iter().map(pair)).join(", ");
    format!("\n# [{header}]\n# mask = {{ {pairs} }}\n")
}

fn mask_for(table: &str, column: &Attribute) -> Option<Mask> {
    use ValueType::{Array, Binary, Date, Json, Other, Text, Uuid};
    let name = words(&column.name);
    match &column.value_type {
        // A number or a time about a secret, such as `max_token`, is none itself.
        Text { .. } | Uuid | Json | Binary | Array(_) | Other if is_secret(table, &name) => {
            Some(Mask::Remove)
        }
        Text { .. } | Other if ends_with_any(&name, LAST_FOUR) => Some(Mask::Last4),
        Text { .. } | Date | Other if ends_with_any(&name, PSEUDONYMS) => Some(Mask::Pseudonym),
        _ => None,
    }
}

fn is_secret(table: &str, name: &str) -> bool {
    // What pages through a listing, or is meant for browsers, opens nothing.
    const HARMLESS: &str = "page token, sync token, public key, publishable key";
    let mut stem = name;
    while !ends_with_any(stem, SECRETS) {
        match stem.rsplit_once(' ') {
            Some((rest, last)) if ends_with_any(last, FORMS) => stem = rest,
            // As in `api_keys.key` or `tokens.hashed_value`.
            None if ends_with_any(stem, FORMS) => {
                let table = words(table);
                return ends_with_any(table.strip_suffix('s').unwrap_or(&table), SECRETS);
            }
            _ => return false,
        }
    }
    !ends_with_any(name, HARMLESS)
}

fn ends_with_any(name: &str, endings: &str) -> bool {
    endings.split(", ").any(|ending| {
        name.strip_suffix(ending)
            .is_some_and(|rest| rest.is_empty() || rest.ends_with(' '))
    })
}

/// In lower case, with spaces between the words of `snake_case` or `camelCase`, and no digits.
fn words(name: &str) -> String {
    let (mut spaced, mut follows_lower) = (String::new(), false);
    for letter in name.chars() {
        if !letter.is_alphabetic() || (follows_lower && letter.is_uppercase()) {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase().filter(|it| it.is_alphabetic()));
        follows_lower = letter.is_lowercase();
    }
    Vec::from_iter(spaced.split_whitespace()).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_judged_by_how_its_name_ends() {
        for (table, column, mask) in [
            ("profiles", "openai_api_key", Some(Mask::Remove)),
            ("User", "passwordHash", Some(Mask::Remove)),
            ("users", "encrypted_password", Some(Mask::Remove)),
            ("accounts", "refresh_token_enc", Some(Mask::Remove)),
            ("api_keys", "key", Some(Mask::Remove)),
            ("ApiKey", "hashedKey", Some(Mask::Remove)),
            ("tokens", "value", Some(Mask::Remove)),
            ("projects", "slack_webhook", Some(Mask::Remove)),
            ("settings", "key", None),
            ("files", "storage_key", None),
            ("files", "content_hash", None),
            ("api_keys", "public_key", None),
            ("api_keys", "name", None),
            ("accounts", "token_type", None),
            ("staff", "secretary", None),
            ("users", "billing_email", Some(Mask::Pseudonym)),
            ("users", "email_subject", None),
            ("users", "zip", None),
            ("payments", "CardNumber", Some(Mask::Last4)),
        ] {
            let column = Attribute {
                name: column.to_owned(),
                value_type: ValueType::Text { max_chars: None },
                ..Attribute::default()
            };
            assert_eq!(mask_for(table, &column), mask, "{table}.{}", column.name);
        }
    }
}
