//! What a row of a recipe trains with: one of the library's methods, or a baseline that only the experiments have.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const OUTLIER_EXPOSURE: &str = "outlier-exposure";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) enum Method {
    Library(fseb_train::Method),
    OutlierExposure,
}

impl Method {
    pub(crate) const EB_MAP: Self = Self::Library(fseb_train::Method::EbMap);

    pub(crate) fn is_variational(self) -> bool {
        matches!(self, Self::Library(method) if method.is_variational())
    }

    pub(crate) fn has_contexts(self) -> bool {
        !matches!(self, Self::Library(method) if !method.has_contexts())
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if let Self::Library(method) = self { method.name() } else { OUTLIER_EXPOSURE })
    }
}

impl FromStr for Method {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            OUTLIER_EXPOSURE => Ok(Self::OutlierExposure),
            _ => name.parse().map(Self::Library).map_err(|error| format!("{error}, {OUTLIER_EXPOSURE}")),
        }
    }
}

impl From<Method> for String {
    fn from(method: Method) -> Self {
        method.to_string()
    }
}

impl TryFrom<String> for Method {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}
