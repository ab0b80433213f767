//! What a row of a recipe does: train with one of the library's methods or with a rival, or build on a trained `ps-map`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) enum Method {
    Library(fseb_train::Method),
    OutlierExposure,
    McDropout,
    PostHoc(PostHoc),
}

/// What is done with a classifier after `ps-map` has trained it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PostHoc {
    Temperature,
    Laplace,
    Energy,
    NearestNeighbour,
    Mahalanobis,
}

impl Method {
    pub(crate) const PS_MAP: Self = Self::Library(fseb_train::Method::PsMap);
    pub(crate) const EB_MAP: Self = Self::Library(fseb_train::Method::EbMap);
    const RIVALS: [Self; 7] = [
        Self::OutlierExposure,
        Self::McDropout,
        Self::PostHoc(PostHoc::Temperature),
        Self::PostHoc(PostHoc::Laplace),
        Self::PostHoc(PostHoc::Energy),
        Self::PostHoc(PostHoc::NearestNeighbour),
        Self::PostHoc(PostHoc::Mahalanobis),
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Library(method) => method.name(),
            Self::OutlierExposure => "outlier-exposure",
            Self::McDropout => "mc-dropout",
            Self::PostHoc(PostHoc::Temperature) => "temperature",
            Self::PostHoc(PostHoc::Laplace) => "laplace",
            Self::PostHoc(PostHoc::Energy) => "energy",
            Self::PostHoc(PostHoc::NearestNeighbour) => "nearest-neighbour",
            Self::PostHoc(PostHoc::Mahalanobis) => "mahalanobis",
        }
    }

    /// The method that trains its networks.
    pub(crate) fn of_training(self) -> Self {
        if let Self::PostHoc(_) = self { Self::PS_MAP } else { self }
    }

    pub(crate) fn is_variational(self) -> bool {
        matches!(self, Self::Library(method) if method.is_variational())
    }

    pub(crate) fn has_contexts(self) -> bool {
        self == Self::OutlierExposure || matches!(self, Self::Library(method) if method.has_contexts())
    }

    pub(crate) fn needs_classes(self) -> bool {
        matches!(self, Self::OutlierExposure | Self::PostHoc(_))
    }

    /// Whether it differs from `ps-map` only in how it ranks outside inputs.
    pub(crate) fn only_detects(self) -> bool {
        matches!(self, Self::PostHoc(PostHoc::Energy | PostHoc::NearestNeighbour | PostHoc::Mahalanobis))
    }

    /// Whether it works on the features of a single network.
    pub(crate) fn needs_features(self) -> bool {
        matches!(self, Self::PostHoc(PostHoc::Laplace | PostHoc::NearestNeighbour | PostHoc::Mahalanobis))
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Method {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        if let Some(rival) = Self::RIVALS.into_iter().find(|rival| rival.name() == name) {
            return Ok(rival);
        }
        name.parse().map(Self::Library).map_err(|error| format!("{error}, {}", Self::RIVALS.map(Self::name).join(", ")))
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
