//! What computes a layer.

/// What computes a layer on the CPU. The default is the fastest that is available.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// The kernels, with AVX-512.
    Avx512,
    /// The kernels, with AVX2 and FMA.
    Avx2,
    /// The kernels, with NEON.
    Neon,
    /// The kernels, with the 128-bit vectors of WebAssembly.
    Simd128,
    /// The kernels, with no more than the compiler's target promises. In WebAssembly, they emulate the fused multiply-add.
    Portable,
    /// Stock Burn operations.
    Stock,
}
