//! Reading and writing weights as safetensors. A file is read one piece at a time, so it is never in memory beside its tensors.

use std::borrow::Cow;
use std::io::{self, Read};

use burn::tensor::{bf16, f16};
use ndarray::{ArrayD, ArrayViewD};
use safetensors::tensor::Metadata;
use safetensors::{Dtype, View};

use super::{Weights, unreadable};
use crate::Error;

/// This many bytes are read at once. It is a multiple of the size of every type.
const PIECE: usize = 1 << 16;
/// The format allows no longer header.
const LONGEST_HEADER: u64 = 100_000_000;

impl Weights {
    /// Reads the tensors of a safetensors file that are of `i8`, or are floats of any precision. They must be finite.
    pub fn from_safetensors(bytes: &[u8]) -> Result<Self, Error> {
        Self::read_safetensors(bytes, bytes.len() as u64)
    }

    /// Does as [`from_safetensors`](Self::from_safetensors), and reads all `length` bytes of the file.
    pub fn read_safetensors(mut file: impl Read, length: u64) -> Result<Self, Error> {
        let header = read_header(&mut file, length)?;
        let mut tensors = Vec::from_iter(header.tensors());
        tensors.sort_by_key(|(_, info)| info.data_offsets);

        let mut weights = Self::default();
        for (name, info) in tensors {
            let (start, end) = info.data_offsets;
            let size = end - start;
            let values = match info.dtype {
                Dtype::F64 => read_values(&mut file, size, |bytes| f64::from_le_bytes(bytes) as f32)?,
                Dtype::F32 => read_values(&mut file, size, f32::from_le_bytes)?,
                Dtype::F16 => read_values(&mut file, size, |bytes| f16::from_le_bytes(bytes).to_f32())?,
                Dtype::BF16 => read_values(&mut file, size, |bytes| bf16::from_le_bytes(bytes).to_f32())?,
                Dtype::I8 => {
                    let values = read_values(&mut file, size, i8::from_le_bytes)?;
                    weights.insert_int8(name, ArrayD::from_shape_vec(&info.shape[..], values).map_err(unreadable)?);
                    continue;
                }
                _ => {
                    io::copy(&mut file.by_ref().take(size as u64), &mut io::sink()).map_err(unreadable)?;
                    continue;
                }
            };
            if !values.iter().all(|value| value.is_finite()) {
                return Err(unreadable(format!("the tensor {name} holds values that are not finite")));
            }
            weights.insert(name, ArrayD::from_shape_vec(&info.shape[..], values).map_err(unreadable)?);
        }
        Ok(weights)
    }

    /// The weights as a safetensors file, with the floats in `f32`.
    pub fn to_safetensors(&self) -> Result<Vec<u8>, Error> {
        let floats = self.floats.iter().map(|(name, values)| (name, Stored::Float(values.view())));
        let bytes = self.int8.iter().map(|(name, values)| (name, Stored::Int8(values.view())));
        let metadata = [("format".to_owned(), "pt".to_owned())].into();
        safetensors::serialize(floats.chain(bytes), Some(metadata)).map_err(unreadable)
    }
}

/// Reads the list of the tensors, and checks that they fill the rest of the file.
fn read_header(file: &mut impl Read, length: u64) -> Result<Metadata, Error> {
    let truncated = || unreadable(format!("the file is truncated or damaged, at {length} bytes"));
    let of_other_kind = |cause: &dyn std::fmt::Display| unreadable(format!("this is not a safetensors file ({cause})"));
    let mut size = [0; 8];
    let after_size = length.checked_sub(size.len() as u64).ok_or_else(truncated)?;
    file.read_exact(&mut size).map_err(unreadable)?;
    let size = u64::from_le_bytes(size);
    if size > LONGEST_HEADER {
        return Err(of_other_kind(&"its header is too large"));
    }
    let after_header = after_size.checked_sub(size).ok_or_else(truncated)?;
    let json = read_values(file, size as usize, u8::from_le_bytes)?;
    let header: Metadata = serde_json::from_slice(&json).map_err(|cause| of_other_kind(&cause))?;
    if header.data_len() as u64 == after_header { Ok(header) } else { Err(truncated()) }
}

/// Reads `size` bytes, of which every `N` make one value.
fn read_values<T, const N: usize>(
    file: &mut impl Read,
    size: usize,
    value_of: impl Fn([u8; N]) -> T,
) -> Result<Vec<T>, Error> {
    let mut values = Vec::with_capacity(size / N);
    let mut buffer = vec![0; PIECE.min(size)];
    for start in (0..size).step_by(PIECE) {
        let piece = &mut buffer[..PIECE.min(size - start)];
        file.read_exact(piece).map_err(unreadable)?;
        values.extend(piece.as_chunks().0.iter().map(|&bytes| value_of(bytes)));
    }
    Ok(values)
}

/// A tensor whose bytes are made only when its turn comes.
enum Stored<'a> {
    Float(ArrayViewD<'a, f32>),
    Int8(ArrayViewD<'a, i8>),
}

impl View for Stored<'_> {
    fn dtype(&self) -> Dtype {
        match self {
            Self::Float(_) => Dtype::F32,
            Self::Int8(_) => Dtype::I8,
        }
    }

    fn shape(&self) -> &[usize] {
        match self {
            Self::Float(values) => values.shape(),
            Self::Int8(values) => values.shape(),
        }
    }

    fn data(&self) -> Cow<'_, [u8]> {
        let mut bytes = Vec::with_capacity(self.data_len());
        match self {
            Self::Float(values) => values.iter().for_each(|value| bytes.extend(value.to_le_bytes())),
            Self::Int8(values) => values.iter().for_each(|value| bytes.extend(value.to_le_bytes())),
        }
        bytes.into()
    }

    fn data_len(&self) -> usize {
        self.shape().iter().product::<usize>() * self.dtype().bitsize() / 8
    }
}
