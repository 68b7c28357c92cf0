//! Runs each target's check on its seeds, which include every input that once failed.

use std::fs;
use std::path::Path;

use rowgate_fuzz::{config, connection_strings, gates, plans, tasks};

#[test]
fn every_seed_passes_its_check() -> std::io::Result<()> {
    for (target, check) in [
        ("config", config::check as fn(&str)),
        ("connection_strings", connection_strings::check),
        ("plans", plans::check),
        ("postgres_gate", gates::check_postgres),
        ("tasks", tasks::check),
        ("token_gates", gates::check_tokens),
    ] {
        for seed in fs::read_dir(Path::new("seeds").join(target))? {
            let path = seed?.path();
            println!("{}", path.display());
            check(&fs::read_to_string(path)?);
        }
    }
    Ok(())
}
