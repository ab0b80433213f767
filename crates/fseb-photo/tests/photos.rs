//! Photos and their folders, as people keep them.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use fseb_photo::{ClassFolders, Listing, decode, read};
use image::codecs::webp::WebPEncoder;
use image::{DynamicImage, ImageBuffer, ImageEncoder, ImageFormat, Luma, Rgb, RgbImage, Rgba};
use ndarray::{Array3, s};

const RED: [u8; 3] = [255, 0, 0];

fn encoded(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn fixture(name: &str) -> Array3<u8> {
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/photos").join(name), 8).unwrap()
}

#[track_caller]
fn assert_pixel(photo: &Array3<u8>, [y, x]: [usize; 2], expected: [u8; 3]) {
    let found = photo.slice(s![y, x, ..]);
    assert!(found.iter().zip(expected).all(|(found, expected)| found.abs_diff(expected) <= 3), "{found}");
}

#[test]
fn every_format_is_known_by_its_content() {
    let folder = tempfile::tempdir().unwrap();
    for format in
        [ImageFormat::Jpeg, ImageFormat::Png, ImageFormat::WebP, ImageFormat::Gif, ImageFormat::Bmp, ImageFormat::Tiff]
    {
        std::fs::write(folder.path().join("a.JPG"), encoded(RgbImage::from_pixel(20, 3, Rgb(RED)), format)).unwrap();
        assert_pixel(&read(&folder.path().join("a.JPG"), 8).unwrap(), [4, 4], RED);
    }
}

#[test]
fn depths_and_colour_models_look_as_in_a_viewer() {
    let png = |image: DynamicImage| decode(&encoded(image, ImageFormat::Png), 8).unwrap();
    // 40,000 of 65,535 is 0.61.
    assert_pixel(&png(ImageBuffer::from_pixel(4, 4, Luma([40_000_u16])).into()), [0, 0], [156; 3]);
    assert_pixel(&png(ImageBuffer::from_pixel(1, 1, Luma([77_u8])).into()), [7, 7], [77; 3]);
    assert_pixel(&png(ImageBuffer::from_pixel(4, 4, Rgba([0_u8, 0, 0, 0])).into()), [0, 0], [255; 3]);
    assert_pixel(&png(ImageBuffer::from_pixel(4, 4, Rgba([255_u8, 0, 0, 128])).into()), [0, 0], [255, 127, 127]);
    for name in ["red-cmyk.jpg", "red-cmyk.tiff", "red-palette.png", "red-palette.tiff"] {
        assert_pixel(&fixture(name), [4, 4], RED);
    }
    assert_pixel(&fixture("white-bilevel.tiff"), [4, 4], [255; 3]);
}

#[test]
fn a_photo_is_turned_as_its_exif_says() {
    let photo = fixture("red-left-turned-clockwise.jpg");
    assert_pixel(&photo, [0, 7], RED);
    assert_pixel(&photo, [7, 0], [0, 0, 255]);
}

#[test]
fn a_detail_at_the_edge_of_a_wide_photo_survives() {
    let wide = RgbImage::from_fn(400, 40, |x, _| Rgb(if x >= 360 { RED } else { [0; 3] }));
    assert_pixel(&decode(&encoded(wide, ImageFormat::Png), 40).unwrap(), [20, 39], RED);
}

#[test]
fn a_broken_or_huge_photo_says_why() {
    let noisy = RgbImage::from_fn(64, 64, |x, y| Rgb([(x * y * 37) as u8; 3]));
    let [jpeg, png, mut bmp] =
        [ImageFormat::Jpeg, ImageFormat::Png, ImageFormat::Bmp].map(|format| encoded(noisy.clone(), format));
    bmp[18..26].copy_from_slice(&[20_000_u32.to_le_bytes(); 2].concat());
    let cases =
        [(&jpeg[..jpeg.len() / 2], "truncated"), (&[], "empty"), (b"hello", "not a JPEG"), (&bmp, "20000×20000")];
    for (bytes, expected) in cases {
        let message = decode(bytes, 8).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert!(decode(&png[..png.len() / 2], 8).is_err());
}

fn folder_of(names: &[&str]) -> tempfile::TempDir {
    // Its own name begins with a dot, which must not hide it.
    let root = tempfile::tempdir().unwrap();
    for path in names.iter().map(|name| root.path().join(name)) {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, "text").unwrap();
    }
    root
}

fn classes(photos: &[(PathBuf, String)]) -> Vec<&str> {
    photos.iter().map(|photo| photo.1.as_str()).collect()
}

#[test]
fn clutter_is_neither_class_nor_photo() {
    let clutter = [".ipynb_checkpoints/a.png", "__MACOSX/cat/a.jpg", "cat/.DS_Store", "cat/Thumbs.db", "cat/._a.jpg"];
    let root = folder_of(
        &[&clutter[..], &["cat/a.jpg", "cat/2024/b.PNG", "cat/notes.txt", "train/x/c.jpeg", "loose.jpg"]].concat(),
    );
    std::fs::write(root.path().join("cat/unnamed"), encoded(RgbImage::new(1, 1), ImageFormat::Png)).unwrap();
    let found = ClassFolders::of(root.path()).unwrap();
    assert_eq!(classes(&found.training), ["cat", "cat", "cat", "train"]);
    assert_eq!(
        (found.strays, found.unused),
        (vec![root.path().join("cat/notes.txt")], vec![root.path().join("loose.jpg")])
    );
    assert_eq!(Listing::of(&root.path().join("loose.jpg")).unwrap().photos.len(), 1);
}

#[test]
fn train_and_val_are_splits_and_test_is_left_alone() {
    let found =
        ClassFolders::of(folder_of(&["Train/a/1.jpg", "Train/b/1.jpg", "val/b/1.jpg", "test/a/1.jpg"]).path()).unwrap();
    assert_eq!(
        (classes(&found.training), classes(&found.validation), found.test.len()),
        (vec!["a", "b"], vec!["b"], 1)
    );
    assert!(
        ClassFolders::of(folder_of(&["1.jpg"]).path()).unwrap_err().to_string().contains("one folder for each class")
    );
}

#[test]
fn a_photo_too_long_to_resize_is_refused() {
    let message = decode(&encoded(RgbImage::new(100_001, 1), ImageFormat::Png), 8).unwrap_err().to_string();
    assert!(message.contains("100000 along a side"), "{message}");
}

#[test]
fn splits_are_known_by_their_subfolders_under_any_name() {
    // The classes of the training photos and of the test photos.
    let found = |names: &[&str]| {
        let found = ClassFolders::of(folder_of(names).path()).unwrap();
        [&found.training, &found.test].map(|photos| classes(photos).join(" "))
    };
    assert_eq!(found(&["seg_train/a/1.jpg", "seg_train/b/1.jpg", "seg_test/b/1.jpg"]), ["a b", "b"]);
    assert_eq!(found(&["Train Set/Train Set/a/1.jpg", "testset/a/1.jpg", "predict/1.jpg"]), ["a", "a"]);
    assert_eq!(found(&["a/1.jpg", "b/1.jpg", "test/a/1.jpg"]), ["a b", "a"]);
    assert_eq!(found(&["bus/day/1.jpg", "toy_train/day/1.jpg"]), ["bus toy_train", ""]);
    assert_eq!(found(&["test_tube/1.jpg", "toy_train/1.jpg"]), ["test_tube toy_train", ""]);
}

#[test]
fn exif_data_may_begin_as_that_of_a_jpeg() {
    let top_is_red = RgbImage::from_fn(8, 8, |_, y| Rgb(if y < 4 { RED } else { [0; 3] }));
    let mut bytes = Vec::new();
    let mut encoder = WebPEncoder::new_lossless(&mut bytes);
    // The one entry is the tag 0x0112 with the value 3, which turns a photo upside down.
    encoder
        .set_exif_metadata(b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x03\0\0\0\0\0\0".into())
        .unwrap();
    top_is_red.write_with_encoder(encoder).unwrap();
    assert_pixel(&decode(&bytes, 8).unwrap(), [7, 0], RED);
}

#[test]
fn what_would_look_blank_is_shown_or_refused_with_its_cause() {
    let white_icon = ImageBuffer::from_fn(8, 8, |x, _| Rgba([255_u8, 255, 255, if x < 4 { 255 } else { 0 }]));
    let icon = decode(&encoded(white_icon, ImageFormat::Png), 8).unwrap();
    assert_pixel(&icon, [0, 0], [255; 3]);
    assert_pixel(&icon, [0, 7], [0; 3]);

    let dim = ImageBuffer::from_fn(8, 8, |x, _| Luma([100 + 10 * x as u16]));
    let cause = decode(&encoded(dim, ImageFormat::Png), 8).unwrap_err().to_string();
    assert!(cause.contains("span only 100 to 170"), "{cause}");
}

#[test]
fn a_photo_of_a_phone_gets_advice_to_convert_it() {
    for (brand, format) in [("heic", "HEIC"), ("avif", "AVIF")] {
        let cause = decode(format!("\0\0\0\x18ftyp{brand}\0\0\0\0mif1{brand}").as_bytes(), 8).unwrap_err().to_string();
        assert!(cause.contains(format) && cause.contains("convert it"), "{cause}");
    }
}
