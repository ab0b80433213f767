use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::FolderError;
use super::split_names::{Split, splits_among};

/// A file named so is meant as a photo, and is reported if it cannot be read as one.
const EXTENSIONS: [&str; 14] =
    ["jpg", "jpeg", "jpe", "jfif", "png", "webp", "gif", "bmp", "tif", "tiff", "heic", "heif", "avif", "jxl"];
const CLUTTER: [&str; 6] = ["__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "__pycache__"];

/// The photos in a folder and all folders below it, in the order of their paths.
///
/// Hidden files and those that operating systems leave about are passed over.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
#[non_exhaustive]
pub struct Listing {
    /// The files that are named as photos, or that begin as one does.
    pub photos: Vec<PathBuf>,
    /// The other files.
    pub strays: Vec<PathBuf>,
}

impl Listing {
    /// Lists a folder, or one file.
    pub fn of(path: &Path) -> Result<Self, FolderError> {
        let (mut listing, walk) = (Self::default(), WalkDir::new(path).follow_links(true).sort_by_file_name());
        for entry in walk.into_iter().filter_entry(|entry| entry.depth() == 0 || !is_clutter(entry.file_name())) {
            let file = match entry {
                Ok(entry) if entry.file_type().is_file() => entry.into_path(),
                Ok(_) => continue,
                Err(error) if error.loop_ancestor().is_some() => continue,
                Err(error) => match error.path().filter(|link| error.depth() > 0 && link.is_symlink()) {
                    Some(link) if link.file_name().is_some_and(is_clutter) => continue,
                    Some(link) => link.into(),
                    None => {
                        let cause = error.io_error().map_or(error.to_string(), ToString::to_string);
                        return Err(FolderError { path: error.path().unwrap_or(path).into(), cause });
                    }
                },
            };
            if is_photo(&file) { &mut listing.photos } else { &mut listing.strays }.push(file);
        }
        Ok(listing)
    }
}

/// Photos whose classes are the names of their folders: `CLASS/…`, or `train/CLASS/…` beside `val/CLASS/…`.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
#[non_exhaustive]
pub struct ClassFolders {
    /// Each photo and its class: those of `train/`, or all if there is no such folder.
    pub training: Vec<(PathBuf, String)>,
    /// Those of `val/`, `valid/`, `validation/`, `dev/` or `eval/`.
    pub validation: Vec<(PathBuf, String)>,
    /// Those of `test/`.
    pub test: Vec<(PathBuf, String)>,
    /// Whether some folders are splits, such as `train/` or `seg_test/`.
    pub is_split: bool,
    /// Photos in no folder of a class, or in another folder beside `train/`.
    pub unused: Vec<PathBuf>,
    /// The files that are not photos.
    pub strays: Vec<PathBuf>,
}

impl ClassFolders {
    /// Lists a folder. Below the folder of a class, there may be more folders.
    pub fn of(root: &Path) -> Result<Self, FolderError> {
        let Listing { photos, strays } = Listing::of(root)?;
        let folders: Vec<_> = photos.iter().map(|photo| folders_between(root, photo)).collect();
        let mut subfolders = BTreeMap::<_, BTreeSet<_>>::new();
        for (top, below) in folders.iter().filter_map(|names| names.split_first()) {
            subfolders.entry(top.as_str()).or_default().extend(below.first().map(String::as_str));
        }
        let splits = splits_among(&subfolders);
        let has_training_folder = splits.values().any(|&split| split == Split::Training);

        let mut found = Self { strays, is_split: !splits.is_empty(), ..Self::default() };
        for (photo, names) in photos.into_iter().zip(&folders) {
            match (names.first().and_then(|top| splits.get(top.as_str())), &names[..]) {
                (None, [class, ..]) if !has_training_folder => found.training.push((photo, class.clone())),
                (Some(Split::Training), [_, class, ..]) => found.training.push((photo, class.clone())),
                (Some(Split::Validation), [_, class, ..]) => found.validation.push((photo, class.clone())),
                (Some(Split::Test), [_, class, ..]) => found.test.push((photo, class.clone())),
                _ => found.unused.push(photo),
            }
        }
        if found.training.is_empty() {
            let cause = "there are no photos in folders of classes\n  help: keep one folder for each class, such as \
                         cats/ and dogs/";
            return Err(FolderError { path: root.into(), cause: cause.into() });
        }
        Ok(found)
    }
}

/// The names of the folders from `root` down to a photo. An archive is often unpacked into a folder of its own name, as
/// in `train/train/cats`, and that counts as one.
fn folders_between(root: &Path, photo: &Path) -> Vec<String> {
    let inside = photo.strip_prefix(root).ok().and_then(Path::parent).unwrap_or(Path::new(""));
    let mut names: Vec<String> = inside.iter().map(|name| name.to_string_lossy().into()).collect();
    if names.len() > 2 && names[0] == names[1] {
        names.remove(0);
    }
    names
}

/// Whether a file has the extension of a photo.
pub fn is_named_as_photo(path: &Path) -> bool {
    path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

fn is_clutter(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || CLUTTER.iter().any(|known| name.eq_ignore_ascii_case(known))
}

fn is_photo(path: &Path) -> bool {
    let mut start = Vec::new();
    is_named_as_photo(path)
        || File::open(path).and_then(|file| file.take(16).read_to_end(&mut start)).is_ok()
            // The two letters that begin a BMP file also begin a table of "BMI".
            && image::guess_format(&start).is_ok_and(|format| format.reading_enabled() && format != image::ImageFormat::Bmp)
}
