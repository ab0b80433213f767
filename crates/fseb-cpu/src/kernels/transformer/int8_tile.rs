//! The sums of products of bytes, for a few tokens and one slab of outputs. Every instruction set gives the same sums.

use pulp::Simd;

use super::slabs::SLAB;

/// The number of tokens of a tile.
pub(super) const ROWS: usize = 6;
/// One instruction multiplies and adds this many adjacent inputs.
pub(super) const GROUP: usize = 4;

/// The weights between one group of inputs and each output of a slab.
pub(super) type WeightGroup = [[i8; GROUP]; SLAB];
/// The inputs of each token. Each has as many groups as the weights.
type Tokens<'a> = [&'a [[u8; GROUP]]; ROWS];
pub(super) type Sums = [[i32; SLAB]; ROWS];

/// A way to multiply bytes that this machine has.
#[derive(Clone, Copy)]
pub(super) struct Instructions {
    /// The number of 32-bit lanes of the vectors that it uses.
    lanes: usize,
    /// Whoever makes this has checked that the processor has the function's target features.
    multiply: unsafe fn(Tokens, &[WeightGroup], &mut Sums),
}

impl Instructions {
    const PORTABLE: Self = Self { lanes: 1, multiply: portable };

    /// The ways of this machine, fastest first.
    fn available() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        let tuned = x86::available();
        #[cfg(target_feature = "simd128")]
        let tuned = [wasm::SIMD128];
        #[cfg(not(any(target_arch = "x86_64", target_feature = "simd128")))]
        let tuned = [];
        tuned.into_iter().chain([Self::PORTABLE]).collect()
    }

    /// The fastest way whose vectors are no wider than those of `S`.
    pub(super) fn beside<S: Simd>() -> Self {
        Self::available().into_iter().find(|way| way.lanes <= S::F32_LANES).unwrap_or(Self::PORTABLE)
    }

    pub(super) fn multiply(self, tokens: Tokens, weights: &[WeightGroup], sums: &mut Sums) {
        #[expect(unsafe_code)]
        // SAFETY: the function is safe but for its target features, and `available` has found those.
        unsafe {
            (self.multiply)(tokens, weights, sums);
        }
    }
}

fn portable(tokens: Tokens, weights: &[WeightGroup], sums: &mut Sums) {
    for (token, sums) in tokens.into_iter().zip(sums) {
        sums.fill(0);
        for (inputs, group) in token.iter().zip(weights) {
            for (sum, weights) in sums.iter_mut().zip(group) {
                let product = |index: usize| i16::from(inputs[index]) * i16::from(weights[index]);
                *sum += i32::from(product(0).wrapping_add(product(1))) + i32::from(product(2).wrapping_add(product(3)));
            }
        }
    }
}

/// Defines a function that keeps `$rows` tokens by `$vectors` vectors of sums in registers. `$add_products` is given a
/// vector of sums, one of inputs and one of weights.
#[cfg(any(target_arch = "x86_64", target_feature = "simd128"))]
macro_rules! tile {
    ($name:ident, $features:literal, $vector:ty, $splat:ident, $rows:literal x $vectors:literal, $add_products:expr) => {
        #[target_feature(enable = $features)]
        fn $name(tokens: Tokens, weights: &[WeightGroup], out: &mut Sums) {
            const LANES: usize = size_of::<$vector>() / size_of::<i32>();
            assert!(tokens.iter().all(|token| token.len() == weights.len()));
            for first_row in (0..ROWS).step_by($rows) {
                let tokens: [_; $rows] = std::array::from_fn(|row| &tokens[first_row + row][..weights.len()]);
                for first_column in (0..SLAB).step_by($vectors * LANES) {
                    let mut sums = [[$splat(0); $vectors]; $rows];
                    for (index, group) in weights.iter().enumerate() {
                        let bytes = group[first_column..][..$vectors * LANES].as_flattened();
                        let factors: [$vector; $vectors] = bytemuck::pod_read_unaligned(bytemuck::cast_slice(bytes));
                        for row in 0..$rows {
                            let inputs = $splat(i32::from_ne_bytes(tokens[row][index]));
                            for vector in 0..$vectors {
                                sums[row][vector] = $add_products(sums[row][vector], inputs, factors[vector]);
                            }
                        }
                    }
                    for row in 0..$rows {
                        let out = &mut out[first_row + row][first_column..][..$vectors * LANES];
                        out.copy_from_slice(&bytemuck::cast::<_, [i32; $vectors * LANES]>(sums[row]));
                    }
                }
            }
        }
    };
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{Instructions, ROWS, SLAB, Sums, Tokens, WeightGroup};

    pub(super) fn available() -> Vec<Instructions> {
        let has_avx2 = is_x86_feature_detected!("avx2");
        let ways = [
            (is_x86_feature_detected!("avx512vnni"), Instructions { lanes: 16, multiply: avx512_vnni }),
            (has_avx2 && is_x86_feature_detected!("avxvnni"), Instructions { lanes: 8, multiply: avx_vnni }),
            (has_avx2, Instructions { lanes: 8, multiply: avx2 }),
        ];
        ways.into_iter().filter_map(|(is_here, way)| is_here.then_some(way)).collect()
    }

    tile!(avx512_vnni, "avx512vnni", __m512i, _mm512_set1_epi32, 6 x 4, _mm512_dpbusd_epi32);
    tile!(avx_vnni, "avx2,avxvnni", __m256i, _mm256_set1_epi32, 6 x 2, _mm256_dpbusd_avx_epi32);
    tile!(avx2, "avx2", __m256i, _mm256_set1_epi32, 3 x 2, add_products_in_pairs);

    #[inline]
    #[target_feature(enable = "avx2")]
    fn add_products_in_pairs(sums: __m256i, inputs: __m256i, weights: __m256i) -> __m256i {
        let pairs = _mm256_maddubs_epi16(inputs, weights);
        _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
    }
}

#[cfg(target_feature = "simd128")]
mod wasm {
    use std::arch::wasm32::*;

    use super::{Instructions, ROWS, SLAB, Sums, Tokens, WeightGroup};

    pub(super) const SIMD128: Instructions = Instructions { lanes: 4, multiply: simd128 };

    tile!(simd128, "simd128", v128, i32x4_splat, 3 x 2, add_products);

    /// There is no product of bytes, so the even and the odd ones are each widened to 16 bits.
    #[inline]
    fn add_products(sums: v128, inputs: v128, weights: v128) -> v128 {
        let of_even = i32x4_dot_i16x8(v128_and(inputs, u16x8_splat(0xff)), i16x8_shr(i16x8_shl(weights, 8), 8));
        let of_odd = i32x4_dot_i16x8(u16x8_shr(inputs, 8), i16x8_shr(weights, 8));
        i32x4_add(sums, i32x4_add(of_even, of_odd))
    }
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::*;
    use crate::Matrix;

    #[test]
    fn every_instruction_set_gives_the_exact_sums_even_at_the_limits() {
        // The first token and the first two outputs have the extreme values alone.
        let input = |row: usize, index: usize| if row == 0 { 255 } else { (row * 89 + index * index * 7) as u8 };
        let weight = |output: usize, index: usize| match output {
            0 => Matrix::INT8_LIMIT,
            1 => -Matrix::INT8_LIMIT,
            _ => (((output * 31 + index * index) % 129) as i16 - 64) as i8,
        };
        let tokens: [[_; 9]; ROWS] = from_fn(|row| from_fn(|group| from_fn(|at| input(row, GROUP * group + at))));
        let weights: [_; 9] = from_fn(|group| from_fn(|output| from_fn(|at| weight(output, GROUP * group + at))));
        let product = |row, output, index| i32::from(input(row, index)) * i32::from(weight(output, index));
        let expected: Sums = from_fn(|row| from_fn(|output| (0..9 * GROUP).map(|at| product(row, output, at)).sum()));
        for way in Instructions::available() {
            let mut sums = [[1; SLAB]; ROWS];
            way.multiply(tokens.each_ref().map(|token| &token[..]), &weights, &mut sums);
            assert_eq!(sums, expected, "with {} lanes", way.lanes);
        }
    }
}
