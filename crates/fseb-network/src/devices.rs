//! What this build can run on, on this machine.

use std::path::PathBuf;

use burn::tensor::Device;

use crate::{Backend, BackendError};

/// What does the arithmetic of a device.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A graphics card.
    Gpu,
    /// A processor's own graphics.
    IntegratedGpu,
    /// The processor.
    Cpu,
    /// The processor, through a driver that imitates a GPU. It is good for tests, and far too slow for work.
    SoftwareRenderer,
}

/// A device that was found, from [`Backend::devices`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FoundDevice {
    /// The backend that reaches it.
    pub backend: Backend,
    /// What it is.
    pub kind: DeviceKind,
    /// What its driver calls it.
    pub name: String,
    /// The device. Call `.autodiff()` on it to train.
    pub device: Device,
}

/// The place of one process in a cluster.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Placement {
    /// The number of processes on all machines.
    pub ranks: u32,
    /// The number of this process among those of its own machine.
    pub local_rank: u32,
}

impl Backend {
    /// Its devices on this machine; none if it is not built. This opens each GPU, which can take a second.
    pub fn devices(self) -> Vec<FoundDevice> {
        let on_processor = |name: String| {
            Vec::from_iter(self.device().map(|device| FoundDevice {
                backend: self,
                kind: DeviceKind::Cpu,
                name,
                device,
            }))
        };
        match self {
            Self::Cpu => on_processor(format!(
                "{} kernels, {} threads",
                fseb_cpu::Engine::default(),
                rayon::current_num_threads()
            )),
            Self::Ndarray => on_processor("ndarray".into()),
            #[cfg(feature = "wgpu")]
            Self::Wgpu => self.cards(burn::tensor::DeviceType::Wgpu),
            #[cfg(feature = "cuda")]
            Self::Cuda => self.cards(burn::tensor::DeviceType::Cuda),
            #[allow(unreachable_patterns, reason = "it is when every backend is built")]
            _ => Vec::new(),
        }
    }

    #[cfg(any(feature = "wgpu", feature = "cuda"))]
    fn cards(self, of: burn::tensor::DeviceType) -> Vec<FoundDevice> {
        let describe = |device: Device| {
            let identity = device.identity()?;
            let is_card = self == Self::Cuda || identity.physical.is_some();
            let kind = match is_card {
                true if is_integrated(&device) => DeviceKind::IntegratedGpu,
                true => DeviceKind::Gpu,
                false => DeviceKind::SoftwareRenderer,
            };
            Some(FoundDevice { backend: self, kind, name: identity.name, device })
        };
        // Burn panics when it cannot load a driver's library.
        let list = || Device::enumerate(of).into_vec().into_iter().filter_map(describe).collect();
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(list)).unwrap_or_default()
    }

    /// The backend that is likely to be fastest here: `cuda` or else `wgpu` if it finds a GPU, and otherwise `cpu` or
    /// else `ndarray`. A software renderer is never chosen, and nor is `cuda` without its toolkit.
    pub fn auto() -> Result<Self, BackendError> {
        choose(|backend| backend.devices().into_iter().map(|found| found.kind).min(), has_cuda_toolkit())
    }

    /// The device for this process of `cluster`: the machine's graphics cards are dealt out in turn, or if it has none, its
    /// integrated GPUs.
    pub fn device_in(self, cluster: impl Into<Placement>) -> Result<Device, BackendError> {
        let Placement { ranks, local_rank } = cluster.into();
        let mut gpus = if ranks > 1 { self.devices() } else { Vec::new() };
        keep_best_gpus(&mut gpus, |found| found.kind);
        match gpus.len() {
            0 => self.device(),
            count => Ok(gpus.swap_remove(local_rank as usize % count).device),
        }
    }
}

#[cfg(any(feature = "wgpu", feature = "cuda"))]
fn is_integrated(device: &Device) -> bool {
    std::cfg_select! {
        // No machine has more processors with graphics of their own.
        feature = "wgpu" => (0..8).any(|index| *device == Device::wgpu(burn::tensor::DeviceKind::IntegratedGpu(index))),
        _ => { let _ = device; false }
    }
}

/// Whether the headers that CUDA's kernels are compiled with are where Burn looks for them. The driver has none.
fn has_cuda_toolkit() -> bool {
    let usual = ["/usr/local/cuda", "/opt/cuda", "/usr", "C:/Program Files/NVIDIA GPU Computing Toolkit/CUDA"];
    let folders = match std::env::var_os("CUDA_PATH") {
        Some(folder) => vec![PathBuf::from(folder)],
        None => usual.map(PathBuf::from).to_vec(),
    };
    folders.iter().any(|folder| folder.join("include/cuda_runtime.h").is_file())
}

/// Every rank waits for the slowest, so an integrated GPU is not used beside a graphics card.
fn keep_best_gpus<T>(devices: &mut Vec<T>, kind_of: impl Fn(&T) -> DeviceKind) {
    let best = devices.iter().map(&kind_of).min().filter(|&kind| kind < DeviceKind::Cpu);
    devices.retain(|device| Some(kind_of(device)) == best);
}

fn choose(best_of: impl Fn(Backend) -> Option<DeviceKind>, has_cuda_toolkit: bool) -> Result<Backend, BackendError> {
    let is_fit = |&backend: &Backend| {
        let can_compile = backend != Backend::Cuda || has_cuda_toolkit;
        can_compile && best_of(backend).is_some_and(|kind| kind != DeviceKind::SoftwareRenderer)
    };
    [Backend::Cuda, Backend::Wgpu, Backend::Cpu, Backend::Ndarray].into_iter().find(is_fit).ok_or(BackendError::NoneFit)
}

/// Whether reading from `device` costs nothing, as far as this crate's features tell.
pub fn is_host(device: &Device) -> bool {
    let device = device.clone().without_autodiff();
    [Backend::Cpu, Backend::Ndarray].iter().any(|backend| backend.device().is_ok_and(|host| host == device))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuda_is_chosen_only_with_its_toolkit() {
        let chosen = [true, false].map(|has_toolkit| choose(|_| Some(DeviceKind::Gpu), has_toolkit).unwrap());
        assert_eq!(chosen, [Backend::Cuda, Backend::Wgpu]);
    }

    #[test]
    fn ranks_get_an_integrated_gpu_only_if_there_is_no_card() {
        use DeviceKind::{Cpu, Gpu, IntegratedGpu, SoftwareRenderer};
        let kept = |mut kinds: Vec<DeviceKind>| {
            keep_best_gpus(&mut kinds, |&kind| kind);
            kinds
        };
        assert_eq!(kept(vec![IntegratedGpu, Gpu, SoftwareRenderer, Gpu]), [Gpu, Gpu]);
        assert_eq!(kept(vec![SoftwareRenderer, IntegratedGpu]), [IntegratedGpu]);
        assert_eq!(kept(vec![Cpu, SoftwareRenderer]), []);
    }

    #[test]
    fn a_gpu_comes_first_and_a_software_renderer_never() {
        let among = |wgpu, cpu| {
            let best_of = |backend| match backend {
                Backend::Wgpu => Some(wgpu),
                Backend::Cpu => cpu,
                _ => None,
            };
            choose(best_of, true)
        };
        assert_eq!(among(DeviceKind::Gpu, Some(DeviceKind::Cpu)).unwrap(), Backend::Wgpu);
        assert_eq!(among(DeviceKind::SoftwareRenderer, Some(DeviceKind::Cpu)).unwrap(), Backend::Cpu);
        assert!(matches!(among(DeviceKind::SoftwareRenderer, None), Err(BackendError::NoneFit)));
    }
}
