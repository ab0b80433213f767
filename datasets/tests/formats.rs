//! The generated and embedded sets, and the IDX format.

use std::io::Write;

use flate2::write::GzEncoder;
use fseb_data::{Dataset, Images, Seed};
use fseb_datasets::{Error, Mnist, Split, Store, Uci, digits, gapped_curve, two_moons};
use ndarray::s;

const IMAGES: &[u8] = &[0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 3, 0, 51, 255, 102, 0, 0];
const LABELS: &[u8] = &[0, 0, 8, 1, 0, 0, 0, 2, 7, 3];

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn load(images: &[u8], labels: &[u8]) -> Result<Dataset<Images>, Error> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("kmnist")).unwrap();
    std::fs::write(folder.path().join("kmnist/t10k-images-idx3-ubyte.gz"), images).unwrap();
    std::fs::write(folder.path().join("kmnist/t10k-labels-idx1-ubyte"), labels).unwrap();
    Mnist::Kuzushiji.load(Split::Test, &Store::new(vec![folder.path().into()], None))
}

#[test]
fn idx_files_are_read_zipped_or_not_whatever_their_name() {
    for data in [load(IMAGES, LABELS).unwrap(), load(&gzip(IMAGES), &gzip(LABELS)).unwrap()] {
        assert_eq!(data.inputs().dim(), (2, 1, 3, 1));
        assert_eq!(data.inputs().as_slice().unwrap(), [0.0, 0.2, 1.0, 0.4, 0.0, 0.0]);
        assert_eq!(data.targets(), &[7, 3]);
    }
}

#[test]
fn a_damaged_idx_file_is_named_with_what_is_wrong() {
    let huge = [&[0, 0, 8, 3][..], &[255; 12]].concat();
    for (images, labels, file, problem) in [
        (&IMAGES[..20], LABELS, "images", "holds 4 values"),
        (&gzip(IMAGES)[..20], LABELS, "images", "cut short"),
        (b"<html>Access denied</html>", LABELS, "images", "not an IDX file of images"),
        (&huge, LABELS, "images", "holds 0 values"),
        (IMAGES, &[], "labels", "not an IDX file of labels"),
        (IMAGES, &[0, 0, 8, 1, 0, 0, 0, 1, 7], "labels", "1 labels for 2 images"),
    ] {
        let message = load(images, labels).unwrap_err().to_string();
        assert!(message.contains(&format!("t10k-{file}")) && message.contains(problem), "{message}");
    }
}

#[test]
fn the_digits_are_those_of_scikit_learn() {
    let digits = digits().unwrap();
    let counts: Vec<_> =
        (0..10).map(|class| digits.targets().iter().filter(|&&label| label == class).count()).collect();
    assert_eq!(counts, [178, 182, 177, 183, 181, 182, 181, 179, 174, 180]);
    assert_eq!((&digits.inputs().slice(s![0, 0, .., 0]) * 16.0).to_vec(), [0.0, 0.0, 5.0, 13.0, 9.0, 1.0, 0.0, 0.0]);
}

#[test]
fn the_moons_lie_on_their_arcs_but_for_the_noise() {
    let clean = two_moons(2001, 0.0, Seed::new(0)).unwrap();
    for (point, &label) in clean.inputs().outer_iter().zip(clean.targets()) {
        let (x, y) = if label == 0 { (point[0], point[1]) } else { (1.0 - point[0], 0.5 - point[1]) };
        assert!((x.hypot(y) - 1.0).abs() < 1e-5 && y > -1e-5);
    }
    let noise = two_moons(2001, 0.1, Seed::new(0)).unwrap().inputs() - clean.inputs();
    assert!((noise.std(0.0) - 0.1).abs() < 0.005);
    assert!(two_moons(0, 0.1, Seed::new(0)).is_err() && two_moons(9, f32::NAN, Seed::new(0)).is_err());
}

#[test]
fn the_curve_has_its_gap_and_its_shape() {
    let data = gapped_curve(200, 0.0, Seed::new(0)).unwrap();
    assert_eq!(data.inputs().iter().filter(|&&x| x < 0.0).count(), 100);
    for (x, y) in data.inputs().iter().zip(data.targets()) {
        assert!((1.0..=3.0).contains(&x.abs()) && (y - (2.0 * x).sin() - x / 2.0).abs() < 1e-6);
    }
}

#[test]
fn the_uci_splits_are_numpys() {
    let held: Vec<_> = Uci::splits(20).take(3).map(|(train, test)| (train.len(), test)).collect();
    assert_eq!(held, [(18, vec![11, 5]), (18, vec![11, 18]), (18, vec![0, 1])]);
}

#[test]
fn a_uci_table_is_read_with_any_white_space_and_a_bad_line_is_named() {
    let load = |text: &str| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(folder.path().join("uci/energy")).unwrap();
        std::fs::write(folder.path().join("uci/energy/data.txt"), text).unwrap();
        Uci::Energy.load(&Store::new(vec![folder.path().into()], None))
    };
    let data = load("\u{feff}1 2 3 4 5 6 7 8 \t9 \r\n\r  0 0 0 0 0 0 0 -1.5e-01\t3\n\n").unwrap();
    assert_eq!((data.inputs()[[1, 7]], data.targets()), (-0.15, &ndarray::array![[9.0], [3.0]]));
    for (text, problem) in
        [("\r\n1 2 3", "line 2 has 3 numbers"), ("1,5 2", "line 1, \"1,5\""), ("nan", "\"nan\""), (" ", "no numbers")]
    {
        assert!(load(text).unwrap_err().to_string().contains(problem), "{problem}");
    }
}
