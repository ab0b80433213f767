//! Recipes: TOML files that resolve to the settings of each row of an experiment.
//!
//! Later layers overrule earlier ones: the recipe of the experiment that the file `extends`, the top of the file, its
//! `[tier.NAME]`, one of its `[[rows]]`, and `--set`.

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use crate::Usage;
use crate::experiments::Name;
use crate::overrides::Override;
use crate::settings::Settings;

/// The checked settings of each row of `recipe` at `tier`, for each combination of the values that `overrides` sweep. A row
/// may name these `contexts`.
pub(crate) fn resolve<S: Serialize + DeserializeOwned>(
    recipe: &str,
    tier: &str,
    overrides: &[Override],
    contexts: &[&str],
) -> Result<Vec<Settings<S>>> {
    let mut base = at_tier(recipe, tier)?;
    let rows = base.remove("rows").and_then(|rows| rows.try_into::<Vec<Table>>().ok()).filter(|rows| !rows.is_empty());
    let parse = |table: &Table| {
        let settings: Settings<S> =
            table.clone().try_into().map_err(|error| error.to_string().trim().replace('\n', " "))?;
        settings.check(contexts).map(|()| settings.pruned()).map_err(|error| error.to_string())
    };
    let mut resolved = Vec::new();
    for row in rows.context("it must have at least one [[rows]] table")? {
        let written = merged(&base, &row);
        let recipe_is_sound = parse(&written).is_ok();
        let blame =
            |error: String| if recipe_is_sound { Usage(format!("--set: {error}")).into() } else { anyhow!(error) };
        for table in swept::<S>(written, overrides) {
            resolved.push(parse(&table).map_err(blame)?);
        }
    }
    Ok(resolved)
}

/// The row under `overrides`, once for each combination of swept values.
///
/// Some settings are lists themselves, such as the widths of the hidden layers. A list is swept unless it fits its setting.
fn swept<S: DeserializeOwned>(row: Table, overrides: &[Override]) -> Vec<Table> {
    let single = overrides.iter().filter(|change| change.items.is_empty());
    let without_lists = single.fold(row.clone(), |row, change| merged(&row, &change.whole));
    let mut rows = vec![row];
    for Override { whole, items } in overrides {
        let is_one_value = items.is_empty() || merged(&without_lists, whole).try_into::<Settings<S>>().is_ok();
        let values = if is_one_value { std::slice::from_ref(whole) } else { items };
        rows = rows.iter().flat_map(|row| values.iter().map(|value| merged(row, value))).collect();
    }
    rows
}

fn merged(base: &Table, changes: &Table) -> Table {
    let mut base = base.clone();
    merge(&mut base, changes.clone());
    base
}

fn at_tier(recipe: &str, tier: &str) -> Result<Table> {
    let mut own: Table = recipe.parse()?;
    // A recipe without tiers is the same at all of them.
    if let Some(tiers) = own.remove("tier") {
        let mut tiers: Table = tiers.try_into().context("`tier` must hold a table for each tier")?;
        let names = tiers.keys().cloned().collect::<Vec<_>>().join(", ");
        let chosen =
            tiers.remove(tier).ok_or_else(|| Usage(format!("it has no tier {tier}; give --tier one of {names}")))?;
        merge(&mut own, chosen.try_into().with_context(|| format!("`tier.{tier}` must be a table"))?);
    }
    let Some(name) = own.remove("extends") else { return Ok(own) };
    let parent = Name::from_str(name.as_str().unwrap_or_default(), false);
    let parent = parent.map_err(|_| anyhow!("it extends {name}, which is no experiment"))?;
    let mut base = at_tier(parent.about().recipe, tier)?;
    merge(&mut base, own);
    Ok(base)
}

/// Tables merge key by key, unless they name different kinds, whose keys would not fit together.
fn merge(base: &mut Table, changes: Table) {
    // These say one thing in two ways, so the later one holds.
    for [given, other] in [["strength", "tau_f"], ["tau_f", "strength"]] {
        if changes.contains_key(given) {
            base.remove(other);
        }
    }
    for (key, change) in changes {
        match (base.get_mut(&key), change) {
            (Some(Value::Table(old)), Value::Table(new))
                if new.get("kind").is_none_or(|kind| old.get("kind") == Some(kind)) =>
            {
                merge(old, new);
            }
            (_, change) => drop(base.insert(key, change)),
        }
    }
}

#[cfg(test)]
mod tests {
    use fseb_train::Optimizer;

    use super::*;

    const RECIPE: &str = r#"
        context = "box"
        setup = 1
        rows = [{ method = "ps-map" }, { method = "eb-map", setup = 3 }]
        prior.tau_theta = 0
        tier = { cpu = {}, smoke = { setup = 2, train.epochs = 1 } }
        [train]
        epochs = 9
        batch_size = 8
        learning_rate = 0.1
        optimizer = { kind = "sgd", momentum = 0.9, nesterov = true }
        schedule.kind = "constant"
    "#;

    fn resolved(tier: &str, overrides: &[&str]) -> Result<Vec<Settings<u8>>> {
        resolve(
            RECIPE,
            tier,
            &overrides.iter().map(|text| text.parse().unwrap()).collect::<Vec<_>>(),
            &["box", "noise"],
        )
    }

    #[test]
    fn later_layers_overrule_earlier_ones() {
        let setups =
            |tier, overrides| resolved(tier, overrides).unwrap().iter().map(|row| row.setup).collect::<Vec<_>>();
        assert_eq!([setups("cpu", &[]), setups("smoke", &[]), setups("smoke", &["setup=4"])], [[1, 3], [2, 3], [4, 4]]);

        let row =
            &resolved("smoke", &["context=2*noise+box", "train.optimizer={kind='adamw', weight_decay=0}"]).unwrap()[1];
        assert_eq!((row.train.epochs, row.train.batch_size, row.train.optimizer), (1, 8, Optimizer::adamw()));
        assert_eq!(row.context, "2*noise+box");
    }

    #[test]
    fn lists_are_swept_in_every_combination() {
        let rows = resolved("cpu", &["train.epochs=[1,2]", "context=[box,noise]"]).unwrap();
        let of_eb_map = Vec::from_iter(rows[4..].iter().map(|row| (row.train.epochs, row.context.as_str())));
        assert_eq!(of_eb_map, [(1, "box"), (1, "noise"), (2, "box"), (2, "noise")]);
    }

    #[test]
    fn a_mistake_in_the_arguments_is_named() {
        for (tier, change, expected) in [
            ("cpu", "train.epoch=1", "`epoch`"),
            ("cpu", "train.epochs=many", "train.epochs"),
            ("paper", "setup=1", "cpu, smoke"),
        ] {
            let error = resolved(tier, &[change]).unwrap_err();
            assert!(error.is::<Usage>() && error.to_string().contains(expected), "{error}");
        }
    }
}
