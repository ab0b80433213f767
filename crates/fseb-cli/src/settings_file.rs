//! The file of settings of `fseb train`, and the flags that overrule it.

use std::path::Path;

use anyhow::{Result, anyhow};
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use fseb::Config;
use toml::{Table, Value};

/// The names of the flags that the user typed, as opposed to those that have their defaults. It adds no flag itself.
#[derive(Debug)]
pub(crate) struct TypedFlags(Vec<String>);

impl FromArgMatches for TypedFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let names = matches.ids().map(|id| id.as_str());
        let typed = names.filter(|name| matches.value_source(name) == Some(ValueSource::CommandLine));
        Ok(Self(typed.map(String::from).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl Args for TypedFlags {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

/// Returns the settings in a file, overruled by the `flags` that were typed, and the file's target.
pub(crate) fn read(path: &Path, flags: &Config, typed: &TypedFlags) -> Result<(Config, Option<String>)> {
    let mut table: Table = std::fs::read_to_string(path)?.parse()?;
    let target = table.remove("target").map(Value::try_into).transpose()?;
    // A mistake in the file is reported even where a flag would hide it.
    config_of(table.clone())?;

    // TOML has no whole numbers as large as a seed can be.
    let mut without_seed = flags.clone();
    without_seed.seed = 0;
    overrule(&mut table, Table::try_from(without_seed)?, typed);
    let mut config = config_of(table)?;
    if typed.0.iter().any(|name| name == "seed") {
        config.seed = flags.seed;
    }
    Ok((config, target))
}

fn config_of(table: Table) -> Result<Config> {
    table.try_into().map_err(|error: toml::de::Error| anyhow!("{}", error.to_string().trim()))
}

/// A flag adds to a list of the file, and replaces any other value.
fn overrule(file: &mut Table, flags: Table, typed: &TypedFlags) {
    for (name, value) in flags {
        match (file.get_mut(&name), value) {
            (Some(Value::Table(group)), Value::Table(flags)) => overrule(group, flags, typed),
            (Some(Value::Array(list)), Value::Array(more)) => list.extend(more),
            (None, group @ Value::Table(_)) => drop(file.insert(name, group)),
            (_, value) if typed.0.contains(&name) => drop(file.insert(name, value)),
            _ => {}
        }
    }
}
