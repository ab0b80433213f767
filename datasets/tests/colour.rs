//! The formats of the colour sets, and the corruptions.

use std::io::Write;

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use fseb_data::{Images, Seed};
use fseb_datasets::{Cifar, Cifar10C, Cifar10Point1, Corruption, Split, Store, Svhn};
use ndarray::{Array1, Array4, s};
use ndarray_npy::WriteNpyExt;

/// A store that has these files, and cannot download.
fn store(files: &[(&str, &[u8])]) -> (Store, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    (Store::new(vec![folder.path().into()], None), folder)
}

fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, *bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

fn npy(array: &impl WriteNpyExt) -> Vec<u8> {
    let mut bytes = Vec::new();
    array.write_npy(&mut bytes).unwrap();
    bytes
}

/// Whether the one bright value is at this row, y, x and channel.
fn is_lit_at(images: &Images, place: [usize; 4]) -> bool {
    images[place] == 1.0 && images.sum() == 1.0
}

#[test]
fn cifar_is_read_packed_or_unpacked_and_damage_is_named() {
    let mut records = vec![0; 2 * 3074];
    (records[0], records[1], records[3075], records[3076 + 2048 + 32 + 5]) = (19, 99, 7, 255);
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(&tar(&[("cifar-100-binary/train.bin", b""), ("cifar-100-binary/test.bin", &records)])).unwrap();
    let (packed, [archive, unpacked]) =
        (packed.finish().unwrap(), ["cifar-100/cifar-100-binary.tar.gz", "cifar-100/cifar-100-binary/test.bin"]);
    let load = |file| Cifar::Hundred.load(Split::Test, &store(&[file]).0);
    for data in [load((archive, &packed)).unwrap(), load((unpacked, &records)).unwrap()] {
        assert!(data.targets() == &[99, 7] && is_lit_at(data.inputs(), [1, 1, 5, 2]));
    }
    assert!(load((archive, &packed[..packed.len() / 2])).unwrap_err().to_string().contains("cut short"));
    assert!(load((unpacked, &records[1..])).unwrap_err().to_string().contains("whole records"));

    let ten =
        |bytes| Cifar::Ten.load(Split::Test, &store(&[("cifar-10/cifar-10-batches-bin/test_batch.bin", bytes)]).0);
    assert!(is_lit_at(ten(&records[3075..]).unwrap().inputs(), [0, 1, 5, 2]));
    assert!(ten(&records[1..3074]).unwrap_err().to_string().contains("label 99"));
}

#[test]
fn svhn_is_read_compressed_or_not() {
    let tagged = |kind: u32, bytes: &[u8]| {
        let padding = if kind == 15 { 0 } else { bytes.len().next_multiple_of(8) - bytes.len() };
        [&kind.to_le_bytes(), &(bytes.len() as u32).to_le_bytes(), bytes, &vec![0; padding]].concat()
    };
    let matrix = |name: &str, class: u8, shape: &[u32], values: &[u8]| {
        let shape: Vec<_> = shape.iter().flat_map(|side| side.to_le_bytes()).collect();
        tagged(
            14,
            &[
                tagged(6, &[class, 0, 0, 0, 0, 0, 0, 0]),
                tagged(5, &shape),
                tagged(1, name.as_bytes()),
                tagged(2, values),
            ]
            .concat(),
        )
    };
    let mut pixels = [0; 4 * 4 * 3 * 2];
    pixels[48 + 2 * 16 + 3 * 4 + 1] = 255;
    let header = [&b"MATLAB 5.0 MAT-file"[..], &[b' '; 105], &[0, 1, b'I', b'M']].concat();
    // MATLAB keeps small doubles, class 6, as bytes.
    let plain = [matrix("X", 9, &[4, 4, 3, 2], &pixels), matrix("y", 6, &[2, 1], &[10, 4])];
    let compressed = plain.clone().map(|element| {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&element).unwrap();
        tagged(15, &encoder.finish().unwrap())
    });
    for file in [plain, compressed].map(|elements| [header.clone(), elements.concat()].concat()) {
        let load = |bytes| Svhn.load(&store(&[("svhn/test_32x32.mat", bytes)]).0);
        let data = load(&file).unwrap();
        assert!(data.targets() == &[0, 4] && is_lit_at(data.inputs(), [1, 1, 3, 2]));
        assert!(load(&file[..150]).unwrap_err().to_string().contains("test_32x32.mat"));
    }
}

#[test]
fn the_shifted_sets_are_read_from_numpy_files() {
    let mut pixels = Array4::<u8>::zeros((10, 2, 2, 3));
    pixels[[7, 0, 1, 2]] = 255;
    let (images, labels) = (npy(&pixels), npy(&Array1::from_iter(0..10_u8)));
    let archive = tar(&[("CIFAR-10-C/labels.npy", &labels), ("CIFAR-10-C/shot_noise.npy", &images)]);
    let (packed, _folder) = store(&[("cifar-10-c/CIFAR-10-C.tar", &archive)]);
    assert!(Cifar10C.is_in(&packed) && !Cifar10C.is_in(&store(&[]).0));
    let fourth = &Cifar10C.load(Corruption::ShotNoise, &packed).unwrap()[3];
    assert!(fourth.targets() == &[6, 7] && is_lit_at(fourth.inputs(), [1, 0, 1, 2]));
    assert!(Cifar10C.load(Corruption::Contrast, &packed).unwrap_err().to_string().contains("contrast.npy"));

    let load = |labels: std::ops::Range<i32>| {
        let labels = npy(&Array1::from_iter(labels));
        Cifar10Point1.load(
            &store(&[("cifar-10.1/cifar10.1_v6_data.npy", &images), ("cifar-10.1/cifar10.1_v6_labels.npy", &labels)]).0,
        )
    };
    assert!(is_lit_at(load(0..10).unwrap().inputs(), [7, 0, 1, 2]));
    assert!(load(0..9).unwrap_err().to_string().contains("9 labels for 10"));
    assert!(load(-1..9).unwrap_err().to_string().contains("from 0 to 9"));
}

#[test]
fn corruptions_grow_with_their_severity_and_have_the_published_size() {
    let waves = Images::from_shape_fn((4, 32, 32, 3), |(n, y, x, c)| {
        0.45 + 0.3 * ((n + c) as f32 + 0.5 * y as f32 + 0.8 * x as f32).sin()
    });
    for corruption in Corruption::CORE {
        let harm = [1, 3, 5]
            .map(|severity| (corruption.apply(waves.clone(), severity, Seed::new(0)).unwrap() - &waves).pow2().sum());
        assert!(0.3 < harm[0] && harm[0] < harm[1] && harm[1] < harm[2], "{corruption}: {harm:?}");
        assert!(corruption.apply(waves.clone(), 0, Seed::new(0)).is_err());
    }
    let flat = |corruption: Corruption| {
        let orange = Images::from_shape_fn((4, 32, 32, 3), |(.., channel)| [0.5, 0.25, 0.0][channel]);
        corruption.apply(orange, 5, Seed::new(0)).unwrap()
    };
    // On a value of ½, all three noises happen to have one size.
    for corruption in [Corruption::GaussianNoise, Corruption::SpeckleNoise, Corruption::ShotNoise] {
        assert!((flat(corruption).slice(s![.., .., .., 0]).std(0.0) - 0.1).abs() < 0.004, "{corruption}");
    }
    assert_eq!(flat(Corruption::Brightness).slice(s![0, 0, 0, ..]).to_vec(), [0.8, 0.4, 0.0]);
}
