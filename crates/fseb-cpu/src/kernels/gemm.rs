//! The matrix product that every layer comes down to.
//!
//! The left factor is addressed through tables of offsets. That makes a transpose, a stride and the patches of a
//! convolution all the same case, with no copy.

use pulp::Simd;

use super::prefetch::Prefetch;
use super::simd::mul_add;

/// WebAssembly may run on a processor with 16 registers. Its engine keeps some, and a product needs one until it is added.
const HAS_FEW_REGISTERS: bool = cfg!(target_family = "wasm");

/// The rows of a register tile.
pub(super) const TILE_ROWS: usize = if HAS_FEW_REGISTERS { 4 } else { 6 };

/// The columns of a register tile: as many vectors as leave registers for the operands.
pub(super) const fn panel_width<S: Simd>() -> usize {
    S::F32_LANES * if S::REGISTER_COUNT >= 32 && !HAS_FEW_REGISTERS { 4 } else { 2 }
}

/// `count` offsets, `stride` apart.
pub(super) fn strided(count: usize, stride: usize) -> Vec<usize> {
    (0..count).map(|index| index * stride).collect()
}

/// A matrix whose element `(i, j)` is `values[rows[i] + columns[j]]`.
#[derive(Clone, Copy)]
pub(super) struct Gathered<'a> {
    pub values: &'a [f32],
    pub rows: &'a [usize],
    pub columns: &'a [usize],
}

/// A matrix with `width` adjacent values in each row, whose rows begin `stride` apart.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub values: &'a [f32],
    pub stride: usize,
    pub width: usize,
}

/// Where a product goes: row `i` to `values[rows[i]..]`, replacing what is there or, with `add`, added to it.
pub(super) struct Target<'a> {
    pub values: &'a mut [f32],
    pub rows: &'a [usize],
    pub add: bool,
}

/// The register tiles of a product, each of which is a step for what it prefetches.
pub(super) fn tiles<S: Simd>(rows: usize, columns: usize) -> usize {
    rows.div_ceil(TILE_ROWS) * columns.div_ceil(panel_width::<S>())
}

/// `left · right`.
pub(super) fn gemm<S: Simd>(simd: S, left: Gathered, right: Rows, target: Target, ahead: &mut [Prefetch]) {
    let Target { values: out, rows: out_rows, add } = target;
    let (count, depth) = (left.rows.len(), left.columns.len());
    vectorized!(simd, {
        let last = |offsets: &[usize]| offsets.iter().fold(0, |last, &offset| offset.max(last));
        assert!(count == out_rows.len() && last(out_rows).saturating_add(right.width) <= out.len());
        if depth > 0 {
            assert!(last(left.rows).saturating_add(last(left.columns)) < left.values.len());
            assert!((depth - 1).saturating_mul(right.stride).saturating_add(right.width) <= right.values.len());
        }

        let mut column = 0;
        while column < right.width {
            let vectors = (right.width - column).min(panel_width::<S>()) / S::F32_LANES;
            let width = (vectors * S::F32_LANES).max(if vectors == 0 { right.width - column } else { 0 });
            let strip = Strip { left, right, out: out.as_mut_ptr(), out_rows, column, width, add };
            #[expect(unsafe_code)]
            // SAFETY: the assertions above bound every offset, and the strip lies within `right.width`.
            unsafe {
                match vectors {
                    0 => strip.run::<S, 1, false>(simd, ahead),
                    1 => strip.run::<S, 1, true>(simd, ahead),
                    2 => strip.run::<S, 2, true>(simd, ahead),
                    3 => strip.run::<S, 3, true>(simd, ahead),
                    _ => strip.run::<S, 4, true>(simd, ahead),
                }
            }
            column += width;
        }
    });
}

/// Columns `column..column + width` of a product.
#[derive(Clone, Copy)]
struct Strip<'a> {
    left: Gathered<'a>,
    right: Rows<'a>,
    out: *mut f32,
    out_rows: &'a [usize],
    column: usize,
    width: usize,
    add: bool,
}

#[expect(unsafe_code)]
impl Strip<'_> {
    /// # Safety
    ///
    /// Every element of `left`, and the strip's columns of every row of `right` and `out`, must be in bounds.
    /// `width` must be `VECTORS` whole vectors if `FULL`, and otherwise less than one.
    #[inline(always)]
    unsafe fn run<S: Simd, const VECTORS: usize, const FULL: bool>(self, simd: S, ahead: &mut [Prefetch]) {
        vectorized!(simd, {
            for row in (0..self.out_rows.len()).step_by(TILE_ROWS) {
                ahead.iter_mut().for_each(Prefetch::step);
                // SAFETY: the caller's promise.
                unsafe {
                    match TILE_ROWS.min(self.out_rows.len() - row) {
                        1 => self.tile::<S, 1, VECTORS, FULL>(simd, row),
                        2 => self.tile::<S, 2, VECTORS, FULL>(simd, row),
                        3 => self.tile::<S, 3, VECTORS, FULL>(simd, row),
                        4 => self.tile::<S, 4, VECTORS, FULL>(simd, row),
                        5 => self.tile::<S, 5, VECTORS, FULL>(simd, row),
                        _ => self.tile::<S, TILE_ROWS, VECTORS, FULL>(simd, row),
                    }
                }
            }
        });
    }

    /// `ROWS` rows from `row`, summed in registers.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "indices into arrays of constant length unroll most reliably")]
    unsafe fn tile<S: Simd, const ROWS: usize, const VECTORS: usize, const FULL: bool>(self, simd: S, row: usize) {
        let zero = simd.splat_f32s(0.0);
        let mask = simd.mask_between_m32s(0, self.width as u32);
        let mut sums = [[zero; VECTORS]; ROWS];
        let mut left = [self.left.values.as_ptr(); ROWS];
        for i in 0..ROWS {
            left[i] = left[i].wrapping_add(self.left.rows[row + i]);
        }
        let mut right = self.right.values.as_ptr().wrapping_add(self.column);

        // SAFETY: only elements that the caller vouches for are touched; the mask keeps a partial vector to them.
        unsafe {
            for &offset in self.left.columns {
                let mut factors = [zero; VECTORS];
                for j in 0..VECTORS {
                    factors[j] = load::<S, FULL>(simd, mask, right.add(j * S::F32_LANES));
                }
                for i in 0..ROWS {
                    let value = simd.splat_f32s(*left[i].add(offset));
                    for j in 0..VECTORS {
                        sums[i][j] = mul_add(simd, value, factors[j], sums[i][j]);
                    }
                }
                right = right.wrapping_add(self.right.stride);
            }
            for i in 0..ROWS {
                let out = self.out.add(self.out_rows[row + i] + self.column);
                for j in 0..VECTORS {
                    let out = out.add(j * S::F32_LANES);
                    let sum =
                        if self.add { simd.add_f32s(sums[i][j], load::<S, FULL>(simd, mask, out)) } else { sums[i][j] };
                    match FULL {
                        true => out.cast::<S::f32s>().write_unaligned(sum),
                        false => simd.mask_store_ptr_f32s(mask, out, sum),
                    }
                }
            }
        }
    }
}

/// # Safety
///
/// A whole vector at `from` must be readable if `FULL`, and otherwise the lanes of `mask`.
#[inline(always)]
#[expect(unsafe_code)]
unsafe fn load<S: Simd, const FULL: bool>(simd: S, mask: pulp::MemMask<S::m32s>, from: *const f32) -> S::f32s {
    // SAFETY: the caller's promise.
    unsafe { if FULL { from.cast::<S::f32s>().read_unaligned() } else { simd.mask_load_ptr_f32s(mask, from) } }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn multiply(left: usize, right: usize, out: usize) -> Vec<f32> {
        let (left, right, mut out) = (vec![1.0; left], vec![2.0; right], vec![0.0; out]);
        let left = Gathered { values: &left, rows: &[0, 3], columns: &[0, 1, 2] };
        let target = Target { values: &mut out, rows: &[0, 5], add: false };
        gemm(pulp::Scalar128b, left, Rows { values: &right, stride: 5, width: 5 }, target, &mut []);
        out
    }

    #[test]
    fn an_operand_that_is_one_value_short_is_refused() {
        assert_eq!(multiply(6, 15, 10), [6.0; 10]);
        for (left, right, out) in [(5, 15, 10), (6, 14, 10), (6, 15, 9)] {
            assert!(std::panic::catch_unwind(|| multiply(left, right, out)).is_err());
        }
    }
}
