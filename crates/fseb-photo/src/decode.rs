use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, RgbImage};
use ndarray::Array3;

/// The most pixels of a photo.
pub const MAX_PIXELS: u64 = 120_000_000;
/// Resizing takes memory for each pixel of a side, however thin the photo is.
const MAX_SIDE: u32 = 100_000;
const MAX_BYTES: u64 = 1 << 30;

/// Why a photo could not be decoded.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(String);

fn unreadable(cause: impl ToString) -> Unreadable {
    Unreadable(cause.to_string().split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Reads a file and [`decode`]s it.
pub fn read(path: &Path, side: u32) -> Result<Array3<u8>, Unreadable> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes)).map_err(unreadable)? as u64 {
        MAX_BYTES => Err(unreadable("the file is over the limit of 1 GiB")),
        _ => decode(&bytes, side),
    }
}

/// A JPEG, PNG, WebP, GIF, BMP or TIFF image, known by its content, as `[side, side, 3]` in RGB.
///
/// It is turned as its EXIF data says, and what is transparent becomes white. It is stretched to the square, not
/// cropped. Of an animation, the first frame is taken. A colour profile is ignored.
pub fn decode(bytes: &[u8], side: u32) -> Result<Array3<u8>, Unreadable> {
    let (grey, palette) = super::palette::split(bytes).unzip();
    let bytes = grey.as_deref().unwrap_or(bytes);
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format().map_err(unreadable)?;
    match reader.format() {
        _ if bytes.is_empty() => return Err(unreadable("the file is empty")),
        Some(ImageFormat::Jpeg) if is_cut_short(bytes) => return Err(unreadable("the JPEG file is truncated")),
        Some(format) if format.reading_enabled() => {}
        _ => return Err(unreadable("it is not a JPEG, PNG, WebP, GIF, BMP or TIFF image")),
    }
    let mut limits = Limits::default();
    limits.max_alloc = Some(8 * MAX_PIXELS);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(unreadable)?;
    let (width, height) = decoder.dimensions();
    if !(1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))) {
        return Err(unreadable(format!("it has {width}×{height} pixels, and the limit is {MAX_PIXELS} in all")));
    }
    if width.max(height) > MAX_SIDE {
        return Err(unreadable(format!("it has {width}×{height} pixels, and the limit is {MAX_SIDE} along a side")));
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut photo = on_white(DynamicImage::from_decoder(decoder).map_err(unreadable)?);
    if let Some(colours) = palette {
        photo.pixels_mut().for_each(|pixel| pixel.0 = colours[usize::from(pixel[0])]);
    }

    // A square can be turned after it is shrunk.
    let mut square = DynamicImage::from(stretch(&photo, side)?);
    square.apply_orientation(orientation);
    Array3::from_shape_vec((side as usize, side as usize, 3), square.into_bytes()).map_err(unreadable)
}

/// Resizes a photo to a square, with a bicubic filter.
fn stretch(photo: &RgbImage, side: u32) -> Result<RgbImage, Unreadable> {
    let mut square = RgbImage::new(side, side);
    let source = TypedImageRef::<U8x3>::from_buffer(photo.width(), photo.height(), photo).map_err(unreadable)?;
    let mut destination = TypedImage::<U8x3>::from_buffer(side, side, &mut square).map_err(unreadable)?;
    let bicubic = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::CatmullRom));
    // The untyped `resize` would compile its kernels for every type of pixel, which takes minutes.
    Resizer::new().resize_typed(&source, &mut destination, &bicubic).map_err(unreadable)?;
    Ok(square)
}

/// The decoder would fill the rest with grey. No marker can occur within a scan, so the last one must have an end.
fn is_cut_short(jpeg: &[u8]) -> bool {
    let mut place = 2;
    // Segments are skipped whole, since one may hold a thumbnail with an end of its own.
    while let Some(&[0xff, marker, high, low]) = jpeg.get(place..place + 4) {
        match marker {
            0xda => return !jpeg[place..].array_windows().any(|pair| pair == &[0xff, 0xd9]),
            0xff => place += 1,
            _ => place += 2 + usize::from(u16::from_be_bytes([high, low])),
        }
    }
    place + 4 > jpeg.len()
}

fn on_white(photo: DynamicImage) -> RgbImage {
    if !photo.has_alpha() {
        return photo.into_rgb8();
    }
    let photo = photo.into_rgba8();
    RgbImage::from_fn(photo.width(), photo.height(), |x, y| {
        let [red, green, blue, alpha] = photo[(x, y)].0.map(u32::from);
        [red, green, blue].map(|value| ((value * alpha + 255 * (255 - alpha) + 127) / 255) as u8).into()
    })
}
