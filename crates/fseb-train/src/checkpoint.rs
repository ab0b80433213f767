use std::collections::BTreeMap;

use burn::module::Module;
use burn::tensor::{Device, Tensor, TensorData};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::Error;
use crate::parameters::{flat_tensors, with_flat_tensors};

const FORMAT_VERSION: u64 = 1;

type State = Vec<Vec<Tensor<1>>>;

/// What a checkpoint holds, on the device.
pub(crate) struct Restored<M> {
    pub model: M,
    pub state: State,
    pub average: Vec<Tensor<1>>,
}

/// The step, weights and optimiser state of a [`Run`](crate::Run), on the host. Random streams are keyed by the step,
/// so they need no saving.
///
/// Its bytes are a safetensors file of byte strings, which hold little-endian numbers: `version` and `step` (`u64`),
/// `model.I` for the I-th float tensor of the model, `optimizer.I.J` for its state and `average.I` for any running mean of
/// it (`f32`), and `attached.NAME`.
#[derive(Clone, PartialEq)]
pub struct Checkpoint {
    step: usize,
    entries: BTreeMap<String, Vec<u8>>,
}

impl Checkpoint {
    /// The steps that were done.
    pub fn step(&self) -> usize {
        self.step
    }

    /// Adds something of your own, such as the best weights so far, so that it is saved in one piece with the rest.
    pub fn attach(&mut self, name: &str, bytes: Vec<u8>) {
        self.entries.insert(format!("attached.{name}"), bytes);
    }

    /// What was [attached](Self::attach) under this name.
    pub fn attached(&self, name: &str) -> Option<&[u8]> {
        self.entries.get(&format!("attached.{name}")).map(Vec::as_slice)
    }

    /// The checkpoint as a file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let views =
            self.entries.iter().map(|(name, bytes)| Ok((name, TensorView::new(Dtype::U8, vec![bytes.len()], bytes)?)));
        views.collect::<Result<Vec<_>, _>>().and_then(|views| safetensors::serialize(views, None)).map_err(unusable)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let file = SafeTensors::deserialize(bytes).map_err(|error| unusable(format!("it is damaged ({error})")))?;
        let entries: BTreeMap<_, _> = file.iter().map(|(name, view)| (name.to_owned(), view.data().to_vec())).collect();
        let number = |name: &str| {
            let bytes = entries.get(name).and_then(|bytes| bytes[..].try_into().ok());
            bytes.map(u64::from_le_bytes).ok_or_else(|| unusable(format!("it has no {name}")))
        };
        match number("version")? {
            FORMAT_VERSION => Ok(Self { step: number("step")? as usize, entries }),
            version => {
                Err(unusable(format!("its format version is {version}, and this release reads {FORMAT_VERSION}")))
            }
        }
    }

    pub(crate) fn of(step: usize, model: &impl Module, state: &State, average: &[Tensor<1>]) -> Result<Self, Error> {
        let weights =
            flat_tensors(model).into_iter().enumerate().map(|(index, tensor)| (format!("model.{index}"), tensor));
        let average = average.iter().enumerate().map(|(index, tensor)| (format!("average.{index}"), tensor.clone()));
        let state = state.iter().enumerate().flat_map(|(index, parts)| {
            parts.iter().enumerate().map(move |(part, tensor)| (format!("optimizer.{index}.{part}"), tensor.clone()))
        });
        let numbers = [("version", FORMAT_VERSION), ("step", step as u64)];
        let mut entries =
            BTreeMap::from(numbers.map(|(name, number)| (name.to_owned(), number.to_le_bytes().to_vec())));
        for (name, tensor) in weights.chain(state).chain(average) {
            let values = tensor.try_into_vec_as::<f32>().map_err(unusable)?;
            entries.insert(name, values.into_iter().flat_map(f32::to_le_bytes).collect());
        }
        Ok(Self { step, entries })
    }

    pub(crate) fn restore<M: Module>(&self, model: M) -> Result<Restored<M>, Error> {
        let mismatch = || unusable("it is of another model");
        let (mut weights, mut state, mut average) = (Vec::new(), Vec::new(), Vec::new());
        for (index, old) in flat_tensors(&model).iter().enumerate() {
            let read = |name: String| self.entries.get(&name).map(|bytes| upload(bytes, old.dims()[0], &old.device()));
            weights.push(read(format!("model.{index}")).flatten().ok_or_else(mismatch)?);
            let parts = (0..).map_while(|part| read(format!("optimizer.{index}.{part}")));
            state.push(parts.collect::<Option<_>>().ok_or_else(mismatch)?);
            if self.entries.contains_key("average.0") {
                average.push(read(format!("average.{index}")).flatten().ok_or_else(mismatch)?);
            }
        }
        if self.entries.contains_key(&format!("model.{}", weights.len())) {
            return Err(mismatch());
        }
        Ok(Restored { model: with_flat_tensors(model, weights), state, average })
    }
}

impl std::fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Checkpoint").field("step", &self.step).finish_non_exhaustive()
    }
}

fn unusable(cause: impl ToString) -> Error {
    Error::Checkpoint(cause.to_string())
}

fn upload(bytes: &[u8], size: usize, device: &Device) -> Option<Tensor<1>> {
    let values: Vec<_> = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    (values.len() == size).then(|| Tensor::from_data(TensorData::new(values, [size]), device))
}
