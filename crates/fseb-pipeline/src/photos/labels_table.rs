//! Listing photos that a table labels, with one column of paths and one of classes or tags.

use std::path::Path;

use fseb_error::{At, Error, Result};
use fseb_inputs::{PhotoColumns, columns_of_photos, read_column, read_paths, read_tags};
use fseb_message::{Message, counted, listed, message};
use fseb_prepare::{Log, suggest_tags};
use fseb_table::{Kind, TableFile};

use super::files::{PhotoFile, Usage, list_unrelated, named_from};
use super::settings::PhotoSettings;
use crate::config::Config;

/// Decides whether a table is a list of photos, and returns its columns if it is.
///
/// That is so if the user names a column of photos, or if the table has one and nothing else to predict from.
pub(crate) fn photo_columns(
    file: &TableFile,
    target: &str,
    config: &Config,
    log: &Log,
) -> Result<Option<PhotoColumns>> {
    let target = file.find(target)?;
    let names = file.names();
    let ignored = config.ignore.iter().map(|name| file.find(name)).collect::<Result<Vec<_>, _>>()?;
    let of = |paths: usize| PhotoColumns { paths: names[paths].into(), target: names[target].into() };
    if let Some(name) = &config.photo {
        let paths = file.find(name)?;
        if paths == target {
            return Err(Error::Setting(message![
                "the target cannot also be the column of ",
                Message::setting("photo")
            ]));
        }
        return Ok(Some(of(paths)));
    }
    let declares_inputs = [&config.text, &config.numeric, &config.categorical, &config.date];
    if declares_inputs.iter().any(|names| !names.is_empty()) {
        return Ok(None);
    }
    let mut set_aside = vec![target];
    set_aside.extend(ignored);
    set_aside.extend(config.group.as_ref().map(|name| file.find(name)).transpose()?);
    let others = || (0..names.len()).filter(|column| !set_aside.contains(column));
    let mut candidates = columns_of_photos(file)?;
    candidates.retain(|column| !set_aside.contains(column) && file.guess(*column).unused.is_some());
    let &[paths] = &candidates[..] else { return Ok(None) };
    if others().all(|column| file.guess(column).unused.is_some()) {
        return Ok(Some(of(paths)));
    }
    let flag = Message::setting_with_data("photo", names[paths]);
    log.warn(message![
        names[paths],
        " looks like the paths of photos; to train on those and no other column, pass ",
        flag
    ]);
    Ok(None)
}

/// Lists the training photos, then those of the validation table, and then the unrelated ones.
pub(super) fn list_from_table(
    file: &TableFile,
    columns: &PhotoColumns,
    settings: &PhotoSettings,
    log: &Log,
) -> Result<Vec<PhotoFile>> {
    let target = file.guess(file.find(&columns.target)?);
    if !settings.has_tags() && target.kind == Kind::Number && !target.whole_numbers && 2 * target.distinct > file.rows()
    {
        let cause =
            format!("the target {:?} holds measurements, and a model of photos predicts only classes", columns.target);
        return Err(Message::from(cause).with_help("cut it into a few ranges")).at(file.path());
    }
    let kind = if settings.has_tags() { "tags" } else { "classes" };
    log.note(format!("{}: the paths of photos, whose {kind} are in {}", columns.paths, columns.target));
    let mut used = vec![file.find(&columns.paths)?, file.find(&columns.target)?];
    used.extend(settings.group.as_ref().map(|name| file.find(name)).transpose()?);
    let unused: Vec<_> =
        (0..file.names().len()).filter(|column| !used.contains(column)).map(|column| file.names()[column]).collect();
    if !unused.is_empty() {
        log.note(format!("left out {}, as a model of photos reads nothing else", listed(&unused)));
    }

    let mut files = labelled_files(file, columns, Usage::Training, settings, log)?;
    // The classes are numbered as they first appear, and should be in the order that their folders would have.
    files.sort_by(|a, b| a.class.cmp(&b.class));
    if let Some(path) = &settings.validation {
        let validation = open_table(path, columns, settings)?;
        files.extend(labelled_files(&validation, columns, Usage::Validation, settings, log)?);
    }
    files.extend(list_unrelated(settings)?);
    Ok(files)
}

fn open_table(path: &Path, columns: &PhotoColumns, settings: &PhotoSettings) -> Result<TableFile> {
    if path.is_dir() {
        return Err("the photos are labelled by a table, so those to hold out must be too").at(path);
    }
    Ok(TableFile::open_with_lists(path, &settings.format, &[&columns.paths, &columns.target], Some(&columns.target))?)
}

fn labelled_files(
    file: &TableFile,
    columns: &PhotoColumns,
    usage: Usage,
    settings: &PhotoSettings,
    log: &Log,
) -> Result<Vec<PhotoFile>> {
    log.warn_of_reading(file, usage == Usage::Validation);
    let paths = read_paths(file, file.find(&columns.paths)?)?;
    let target = file.find(&columns.target)?;
    let classes =
        if settings.has_tags() { read_tags(file, target)? } else { read_column(file, target, Kind::Category)? };
    if settings.task.is_none() && usage == Usage::Training {
        suggest_tags(&columns.target, &classes, log)?;
    }
    // A photo with an empty cell has no tags.
    let if_empty = settings.has_tags().then_some("");
    let groups = settings.group.as_ref().map(|name| read_column(file, file.find(name)?, Kind::Category)).transpose()?;
    if let Some(first) = paths.first().filter(|_| !paths.iter().any(|path| path.is_file())) {
        let help = "give each path from the folder of the table, or in full";
        return Err(message!["none of its photos is there, such as ", first.display().to_string()].with_help(help))
            .at(file.path());
    }
    let mut photos = Vec::new();
    let mut groups_of_photos = Vec::new();
    for (row, path) in paths.into_iter().enumerate() {
        if let Some(class) = classes.name(row).or(if_empty).filter(|_| path != Path::new("")) {
            photos.push((path, class.into()));
            groups_of_photos.push(groups.as_ref().and_then(|groups| groups.name(row)).map(String::from));
        }
    }
    let named = named_from(file.path().parent().unwrap_or(Path::new("")), photos).into_iter().zip(groups_of_photos);
    let files: Vec<_> = named.map(|(photo, group)| PhotoFile { group, ..photo.used_for(usage) }).collect();
    if files.len() < file.rows() {
        log.warn(format!("left out {} without a path or a target", counted(file.rows() - files.len(), "row")));
    }
    Ok(files)
}
