use std::fmt;
use std::str::FromStr;
use std::sync::{LazyLock, PoisonError, RwLock};

use crate::definitions::engine::Engine;

/// A name that is not that of an engine on this machine.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("there is no engine {0:?} on this machine; choose from {names}", names = available_names())]
pub struct UnavailableEngine(String);

fn available_names() -> String {
    Engine::available().map(|engine| engine.to_string()).collect::<Vec<_>>().join(", ")
}

static DEFAULT: LazyLock<RwLock<Engine>> =
    LazyLock::new(|| RwLock::new(Engine::available().next().unwrap_or(Engine::Stock)));

impl Engine {
    /// The engines that this build can run on this machine, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(feature = "kernels")]
        let tuned = [Self::Avx512, Self::Avx2, Self::Neon, Self::Simd128, Self::Portable]
            .into_iter()
            .filter(|&engine| crate::kernels::Isa::of(engine).is_some());
        #[cfg(not(feature = "kernels"))]
        let tuned = std::iter::empty();
        tuned.chain([Self::Stock])
    }

    /// The engine to take in place of this one where values are rounded to int8.
    ///
    /// That rounding makes a whole step of a difference in the last bit. So WebAssembly gives up some speed for the very bits
    /// of AVX-512, AVX2 and NEON.
    #[must_use]
    pub fn for_int8(self) -> Self {
        if self == Self::Simd128 { Self::Portable } else { self }
    }

    /// Makes this the default for the whole process. One that is not available acts as [`Stock`](Self::Stock).
    pub fn make_default(self) {
        *DEFAULT.write().unwrap_or_else(PoisonError::into_inner) = self;
    }
}

impl Default for Engine {
    fn default() -> Self {
        *DEFAULT.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Avx512 => "avx512",
            Self::Avx2 => "avx2",
            Self::Neon => "neon",
            Self::Simd128 => "simd128",
            Self::Portable => "portable",
            Self::Stock => "stock",
        })
    }
}

impl FromStr for Engine {
    type Err = UnavailableEngine;

    fn from_str(name: &str) -> Result<Self, UnavailableEngine> {
        Self::available().find(|engine| engine.to_string() == name).ok_or_else(|| UnavailableEngine(name.into()))
    }
}
