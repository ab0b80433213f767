//! The backends, and the device of each.

use std::fmt;
use std::str::FromStr;

use burn::tensor::Device;

/// Where tensors live. Each is a cargo feature of the same name, and is chosen at run time among those built.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// Burn's Flex backend, with the tuned layers of `fseb-cpu`.
    Cpu,
    /// Burn's older CPU backend, which is far slower on convolutions.
    Ndarray,
    /// A GPU through Vulkan, Metal or DirectX 12.
    Wgpu,
    /// An NVIDIA GPU.
    Cuda,
}

/// Why a backend has no device.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BackendError {
    /// The name is not that of a backend.
    #[error("there is no backend {0:?}; choose from auto, cpu, ndarray, wgpu, cuda")]
    Unknown(String),
    /// The backend's cargo feature is off.
    #[error("the {0} backend is not in this build; build again with the cargo feature `{0}`")]
    NotBuilt(Backend),
    /// The backend is built, but finds nothing to run on.
    #[error("the {backend} backend found no device ({cause}); {remedy}, or use the cpu backend")]
    NoDevice {
        /// The backend.
        backend: Backend,
        /// What it reported.
        cause: String,
        /// How to get a device.
        remedy: &'static str,
    },
    /// [`Backend::auto`] finds nothing fit for work.
    #[error("this build finds no GPU, and has no backend for the processor; build again with the cargo feature `cpu`")]
    NoneFit,
}

impl Backend {
    /// Every backend, built or not.
    pub const ALL: &[Self] = &[Self::Cpu, Self::Ndarray, Self::Wgpu, Self::Cuda];

    /// Whether this build has the backend.
    pub fn is_built(self) -> bool {
        match self {
            Self::Cpu => cfg!(feature = "cpu"),
            Self::Ndarray => cfg!(feature = "ndarray"),
            Self::Wgpu => cfg!(feature = "wgpu"),
            Self::Cuda => cfg!(feature = "cuda"),
        }
    }

    /// The backend's device. Call `.autodiff()` on it to train.
    pub fn device(self) -> Result<Device, BackendError> {
        match self {
            #[cfg(feature = "cpu")]
            Self::Cpu => Ok(Device::flex()),
            #[cfg(feature = "ndarray")]
            #[expect(deprecated, reason = "people still depend on it")]
            Self::Ndarray => Ok(Device::ndarray()),
            #[cfg(feature = "wgpu")]
            Self::Wgpu => {
                // Burn sets an adapter up only once in a process.
                static DEVICE: std::sync::LazyLock<Result<Device, String>> =
                    std::sync::LazyLock::new(|| Device::wgpu_options().init().map_err(|error| error.to_string()));
                let remedy = "install a Vulkan, Metal or DirectX 12 driver (on Debian, mesa-vulkan-drivers)";
                DEVICE.clone().map_err(|cause| BackendError::NoDevice { backend: self, cause, remedy })
            }
            #[cfg(feature = "cuda")]
            Self::Cuda => {
                self.devices().into_iter().next().map(|found| found.device).ok_or_else(|| BackendError::NoDevice {
                    backend: self,
                    cause: "no NVIDIA GPU answers".into(),
                    remedy: "install NVIDIA's driver and the CUDA toolkit",
                })
            }
            #[allow(unreachable_patterns, reason = "it is when every backend is built")]
            _ => Err(BackendError::NotBuilt(self)),
        }
    }
}

/// `cpu`; or in a build without it, the first of [`Backend::ALL`] that is built.
impl Default for Backend {
    fn default() -> Self {
        Self::ALL.iter().copied().find(|backend| backend.is_built()).unwrap_or(Self::Cpu)
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cpu => "cpu",
            Self::Ndarray => "ndarray",
            Self::Wgpu => "wgpu",
            Self::Cuda => "cuda",
        })
    }
}

/// `auto` is [`Backend::auto`].
impl FromStr for Backend {
    type Err = BackendError;

    fn from_str(name: &str) -> Result<Self, BackendError> {
        if name == "auto" {
            return Self::auto();
        }
        Self::ALL
            .iter()
            .copied()
            .find(|known| known.to_string() == name)
            .ok_or_else(|| BackendError::Unknown(name.into()))
    }
}
