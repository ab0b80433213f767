//! Flex's tensors as slices, and the kernels' buffers as Flex's tensors, without copies.

use std::mem::MaybeUninit;
use std::ops::Deref;

use burn::backend::autodiff::ops::NodeGuard;
use burn::backend::flex::{FlexTensor, Layout};
use burn::backend::{Autodiff, Flex};
use burn::tensor::{DType, Shape, Tensor};
use burn_std::{AccessError, AccessPolicy, AllocationController, AllocationProperty, Bytes};

use crate::kernels::buffer::Buffer;

/// A contiguous tensor of `f32` that is not empty.
#[derive(Debug, Clone)]
pub(super) struct Values(FlexTensor);

impl Values {
    pub(super) fn new(tensor: FlexTensor) -> Option<Self> {
        let fits = tensor.dtype() == DType::F32 && tensor.layout().num_elements() > 0;
        fits.then(|| Self(if tensor.is_contiguous() { tensor } else { tensor.to_contiguous() }))
    }

    /// The values of a tensor on Flex without autodiff.
    pub(super) fn of<const D: usize>(tensor: &Tensor<D>) -> Option<Self> {
        Self::new(tensor.clone().try_into_primitive::<Flex>().ok()?)
    }

    /// The values of a tensor on Flex, and its node if it has autodiff.
    pub(super) fn with_node<const D: usize>(tensor: &Tensor<D>) -> Option<(Self, Option<NodeGuard>)> {
        if !tensor.is_autodiff() {
            return Some((Self::of(tensor)?, None));
        }
        let (values, node) = tensor.clone().try_into_primitive::<Autodiff<Flex>>().ok()?.into_parts();
        Some((Self::new(values)?, Some(node)))
    }

    pub(super) fn from_buffer(buffer: Buffer, shape: Shape) -> Self {
        assert_eq!(buffer.len(), shape.num_elements());
        let len = size_of_val(&buffer[..]);
        #[expect(unsafe_code)]
        // SAFETY: the controller's memory is exactly `len` initialised bytes.
        let bytes = unsafe { Bytes::from_controller(Box::new(Controller(buffer)), len) };
        Self(FlexTensor::new(bytes, Layout::contiguous(shape), DType::F32))
    }

    pub(super) fn from_slice(values: &[f32], shape: Shape) -> Self {
        let mut buffer = Buffer::new(values.len());
        buffer.copy_from_slice(values);
        Self::from_buffer(buffer, shape)
    }

    pub(super) fn shape(&self) -> Shape {
        self.0.layout().shape().clone()
    }

    /// The values, copied first if another tensor shares them.
    pub(super) fn make_mut(&mut self) -> &mut [f32] {
        if !self.0.is_unique() {
            *self = Self::from_slice(self, self.shape());
        }
        let (start, len) = (self.0.layout().start_offset(), self.len());
        &mut self.0.storage_mut()[start..start + len]
    }

    pub(super) fn into_primitive(self) -> FlexTensor {
        self.0
    }
}

impl Deref for Values {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        self.0.as_slice().expect("checked on construction")
    }
}

/// Lends a buffer to Burn. When the tensor is dropped, so is this, and the buffer returns to its pool.
struct Controller(Buffer);

#[expect(unsafe_code)]
impl AllocationController for Controller {
    fn alloc_align(&self) -> usize {
        // Less than the truth: Burn copies with this alignment, and refuses one above that of `u128`.
        align_of::<u128>()
    }

    fn property(&self) -> AllocationProperty {
        AllocationProperty::Native
    }

    unsafe fn memory_mut(&mut self, _: AccessPolicy) -> Result<&mut [MaybeUninit<u8>], AccessError> {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.0);
        // SAFETY: the layouts are the same, and the caller may not write uninitialised bytes within the length.
        Ok(unsafe { std::slice::from_raw_parts_mut(bytes.as_mut_ptr().cast(), bytes.len()) })
    }

    fn memory(&self, _: AccessPolicy) -> Result<&[MaybeUninit<u8>], AccessError> {
        let bytes: &[u8] = bytemuck::cast_slice(&self.0);
        // SAFETY: the layouts are the same.
        Ok(unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len()) })
    }
}
