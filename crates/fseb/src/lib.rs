//! From a table or a folder of photos to a calibrated model that abstains, in a few calls.
//!
//! [`Training`] chooses the networks, trains them with Function-Space Empirical Bayes, and calibrates them on
//! held-out rows. The [`Model`] that it returns owns its preprocessing, and can be saved, loaded and shared between
//! threads.
//!
//! ```no_run
//! use fseb::{Config, Format, Model, Policy, Training};
//!
//! let model = Training::new(Config::default()).table("penguins.csv", "species")?;
//! model.save("model")?;
//!
//! let model = Model::load("model")?;
//! let rows = model.open_table("new.csv", &Format::default())?;
//! for chunk in rows.predict(&Policy::default(), &[])? {
//!     for prediction in chunk?.predictions {
//!         match prediction.abstain {
//!             Some(reason) => println!("no answer: {reason}"),
//!             None => println!("{:?}", prediction.answer),
//!         }
//!     }
//! }
//! # Ok::<(), fseb::Error>(())
//! ```
//!
//! [`Training::arrays`] and [`Model::predict_array`] do the same on ndarray arrays, and [`Training::photos`] and
//! [`Model::predict_photos`] on photos.
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `cpu` | yes | The CPU backend. `ndarray`, `wgpu` and `cuda` are the others |
//! | `train` | yes | [`Training`] and its report. Without it, a model can still be loaded and served |
//! | `hub` | yes | Downloads of pretrained weights. Nothing else touches the network |

mod calibration;
mod error;
mod model;
mod photos;
mod prediction;
mod score_file;
mod scores;
mod tables;
mod task;
#[cfg(feature = "train")]
mod train;

pub use error::Error;
pub use fseb_data::table::{DateOrder, Decimal, Format};
pub use fseb_metrics::Promise;
#[cfg(feature = "train")]
pub use fseb_train::Backend;
pub use model::{Model, Summary};
#[cfg(feature = "train")]
pub use photos::ImageNetworks;
pub use photos::PhotoPrediction;
pub use prediction::{Answer, Policy, Prediction, Reason};
pub use score_file::score_file;
pub use scores::{Evaluated, Scores};
pub use tables::{Chunk, OpenTable};
#[cfg(feature = "train")]
pub use train::{Config, Event, Existing, Method, Pretrained, Targets, TaskKind, Training};
#[cfg(feature = "train")]
pub use {fseb_context as context, fseb_train as trainer};
pub use {fseb_data as data, fseb_metrics as metrics, fseb_models as models, fseb_objectives as objectives};

type Result<T, E = Error> = std::result::Result<T, E>;
