//! What must hold for any input. Each module's `check` panics where it does not.
//!
//! `make fuzz` searches for such inputs, and `make test` runs each check on its `seeds/`. An input
//! that once failed is kept there. No check connects to anything.

pub mod config;
pub mod connection_strings;
pub mod gates;
pub mod plans;
pub mod tasks;

mod shop;
mod witness;

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    #[test]
    fn every_seed_passes_its_check() {
        for (target, check) in [
            ("config", crate::config::check as fn(&str)),
            ("connection_strings", crate::connection_strings::check),
            ("plans", crate::plans::check),
            ("postgres_gate", crate::gates::check_postgres),
            ("tasks", crate::tasks::check),
            ("token_gates", crate::gates::check_tokens),
        ] {
            for seed in fs::read_dir(Path::new("seeds").join(target)).unwrap() {
                let path = seed.unwrap().path();
                println!("{}", path.display());
                check(&fs::read_to_string(path).unwrap());
            }
        }
    }
}
