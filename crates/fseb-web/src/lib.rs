#![doc = include_str!("../README.md")]

use std::path::Path;

use fseb_error::{At, Error, Result};
use fseb_message::{Message, message};
use fseb_predict::{Export, Model, SavedModel, write_export};

/// The page, with some more markup, and with the script that connects it to a model.
macro_rules! page {
    ($head:literal, $footer:literal, $connection:literal) => {
        concat!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n",
            $head,
            include_str!("../page/page.html"),
            $footer,
            "<style>\n",
            include_str!("../page/page.css"),
            "</style>\n<script type=\"module\">\n",
            include_str!("../page/page.js"),
            include_str!($connection),
            "</script>\n</html>\n"
        )
    };
}

/// The page that asks the server which it came from.
pub const SERVED_PAGE: &str = page!(
    "",
    "<p>Programs can call this server too: see its <a href=\"openapi.json\">OpenAPI document</a>.</p>\n",
    "../page/served.js"
);

/// The page that runs the model itself. Its policy lets it start its worker, and send nothing.
const STATIC_PAGE: &str = page!(
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; script-src 'self' 'unsafe-inline'; \
     style-src 'unsafe-inline'; img-src blob: data:; form-action 'none'\">\n",
    "<p>The model runs in this browser. Nothing that you enter leaves your device.</p>\n",
    "../page/local.js"
);

/// The files of the npm package that a browser needs.
const RUNTIME_FILES: [&str; 3] = ["fseb.js", "instance.js", "fseb.wasm"];

/// The contents of those files, if they were built in.
const BUILT_IN: Option<[&[u8]; 3]> = std::cfg_select! {
    has_runtime => Some([
        include_bytes!(concat!(env!("FSEB_WEB_RUNTIME"), "/fseb.js")),
        include_bytes!(concat!(env!("FSEB_WEB_RUNTIME"), "/instance.js")),
        include_bytes!(concat!(env!("FSEB_WEB_RUNTIME"), "/fseb.wasm")),
    ]),
    _ => None,
};

/// Writes a folder that any file server can host, and returns the [notes](Export::notes) on what it holds of the training data.
///
/// `runtime` is the folder of the npm package, which takes the place of the files that are built in. A folder that is there must
/// be empty, or be an earlier export that this `may_replace`.
pub fn export(model: &Model, runtime: Option<&Path>, out: &Path, may_replace: bool) -> Result<Vec<String>> {
    let mut files = Vec::from_iter(RUNTIME_FILES.into_iter().zip(runtime_files(runtime)?));
    files.push(("index.html", STATIC_PAGE.into()));
    files.push(("worker.js", include_bytes!("../page/worker.js").into()));
    let Export { model, notes, .. } = model.for_export()?;
    files.extend(model.into_bytes()?.into_files());

    // A whole model has the same files as its export, and must never be replaced by one.
    let is_export = SavedModel::read(out).is_ok_and(|earlier| earlier.calibrated.exported.is_some());
    if is_export && !may_replace {
        let help = message!["choose another folder, or replace it with ", Message::setting("force")];
        return Err(message!["there is already an export here"].with_help(help)).at(out);
    }
    write_export(out, &files, is_export)?;
    Ok(notes)
}

fn runtime_files(folder: Option<&Path>) -> Result<Vec<Vec<u8>>> {
    if let Some(folder) = folder {
        return RUNTIME_FILES.map(|name| folder.join(name)).iter().map(|path| std::fs::read(path).at(path)).collect();
    }
    BUILT_IN.map(|files| files.map(Vec::from).into()).ok_or_else(|| {
        let help = message![
            "use a build that `cargo xtask dist` made, or give the folder of the npm package fseb as ",
            Message::setting("runtime"),
            "; `cargo xtask dist wasm` leaves one in target/npm"
        ];
        Error::Unfit(message!["this build does not hold the WebAssembly that a browser needs"].with_help(help))
    })
}
