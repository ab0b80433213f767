//! `fseb devices`.

use std::io::Write;

use anyhow::Result;
use fseb::{Backend, DeviceKind};

pub(crate) fn run() -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    for &backend in Backend::ALL {
        let devices = backend.devices();
        if !backend.is_built() {
            writeln!(stdout, "{backend:<8} not in this build; install again with --features {backend}")?;
        } else if devices.is_empty() {
            writeln!(stdout, "{backend:<8} no device found")?;
        }
        for found in devices {
            let kind = match found.kind {
                DeviceKind::Gpu => "GPU",
                DeviceKind::IntegratedGpu => "integrated GPU",
                DeviceKind::SoftwareRenderer => "software renderer, too slow for work",
                _ => "processor",
            };
            writeln!(stdout, "{backend:<8} {kind}: {}", found.name)?;
        }
    }
    let chosen = Backend::auto().map_or("nothing".into(), |backend| backend.to_string());
    Ok(writeln!(stdout, "\n--backend auto picks {chosen}")?)
}
