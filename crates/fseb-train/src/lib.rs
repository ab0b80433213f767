//! A choice of device and one training loop, for any [`Objective`](fseb_objectives::Objective).
//!
//! ```
//! use fseb_context::UniformBox;
//! use fseb_data::{Dataset, Seed};
//! use fseb_models::MlpConfig;
//! use fseb_objectives::EbMapConfig;
//! use fseb_train::{Backend, Optimizer, TrainConfig, predict};
//! use ndarray::array;
//!
//! let data = Dataset::new(array![[-1.0], [-0.8], [0.9], [1.1]], vec![0, 0, 1, 1])?;
//! let (seed, device) = (Seed::new(0), Backend::Cpu.device()?.autodiff());
//! let model = MlpConfig::new(1, 2).init(seed, &device)?;
//! let objective = EbMapConfig::new(4).init(&model, UniformBox::around(data.inputs().view(), 4.0)?, seed)?;
//!
//! let trainer = TrainConfig::new(100, Optimizer::adamw(), 0.01).init()?;
//! let model = trainer.fit(model, &objective, &data, seed)?;
//! let logits = predict(&model, &array![[1.0]])?;
//! assert!(logits[[0, 1]] > logits[[0, 0]]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backend;
mod batches;
mod checkpoint;
mod cluster;
mod config;
mod devices;
mod ensemble;
mod error;
mod optimizer;
mod orthogonalise;
mod overlap;
mod parameters;
mod predict;
mod run;
mod schedule;
mod trainer;

pub use backend::Backend;
pub use checkpoint::Checkpoint;
pub use cluster::{Alone, Cluster};
pub use config::TrainConfig;
pub use devices::{DeviceKind, FoundDevice};
pub use ensemble::{Ensemble, Member};
pub use error::Error;
pub use optimizer::Optimizer;
pub use predict::predict;
pub use run::Run;
pub use schedule::Schedule;
pub use trainer::{Progress, Trainer};
