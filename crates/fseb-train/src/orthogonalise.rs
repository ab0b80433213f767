//! The direction of a Muon step.

use burn::tensor::Tensor;

/// An odd quintic that pushes every singular value in `(0, 1]` to about 1, and the small ones quickly (Jordan, 2024).
const QUINTIC: [f32; 3] = [3.4445, -4.775, 2.0315];
const ROUNDS: usize = 4;

/// `matrix` with its singular values near 1, but for those below about a hundredth of the largest.
pub(crate) fn orthogonalise(matrix: Tensor<2>) -> Tensor<2> {
    let [rows, columns] = matrix.dims();
    let tall = rows > columns;
    let (left, right) =
        if tall { (matrix.clone().transpose(), matrix.clone()) } else { (matrix.clone(), matrix.clone().transpose()) };
    // Each round multiplies the matrix by a polynomial in its Gram matrix. The rounds can so run on small square
    // matrices, and the long side is touched twice in all.
    let gram = left.matmul(right);
    let bound = gram.clone().abs().sum_dim(1).max().clamp_min(1e-30).reshape([1, 1]);
    let identity = Tensor::<2>::eye(rows.min(columns), &matrix.device());
    let (mut gram, mut factor) = (gram / bound.clone(), identity.clone() / bound.sqrt());
    for round in 1..=ROUNDS {
        let [a, b, c] = QUINTIC;
        let polynomial = gram.clone().matmul(gram.clone() * c + identity.clone() * b) + identity.clone() * a;
        if round < ROUNDS {
            gram = polynomial.clone().matmul(gram).matmul(polynomial.clone());
        }
        factor = polynomial.matmul(factor);
    }
    if tall { matrix.matmul(factor) } else { factor.matmul(matrix) }
}

#[cfg(all(test, feature = "cpu"))]
mod tests {
    use burn::tensor::Device;

    use super::*;

    #[test]
    fn singular_values_become_about_one_and_their_vectors_stay() {
        // Orthogonal rows of lengths 500 and 15.
        let wide = Tensor::<2>::from_data([[300.0, 0.0, 400.0], [-12.0, 0.0, 9.0]], &Device::flex());
        for found in [orthogonalise(wide.clone()), orthogonalise(wide.clone().transpose()).transpose()] {
            let found = found.try_into_vec_as::<f32>().unwrap();
            for (row, direction) in found.chunks(3).zip([[0.6, 0.0, 0.8], [-0.8, 0.0, 0.6]]) {
                let length = row[0].hypot(row[2]);
                assert!((0.65..1.25).contains(&length), "{found:?}");
                assert!(
                    row.iter().zip(direction).all(|(value, unit)| (value - length * unit).abs() < 1e-3),
                    "{found:?}"
                );
            }
        }
        assert_eq!(orthogonalise(wide.zeros_like()).try_into_vec_as::<f32>().unwrap(), [0.0; 6]);
    }
}
