use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, RgbImage, RgbaImage};
use ndarray::Array3;

/// The most pixels of a photo.
pub const MAX_PIXELS: u64 = 120_000_000;
/// Resizing takes memory for each pixel of a side, however thin the photo is.
const MAX_SIDE: u32 = 100_000;
const MAX_BYTES: u64 = 1 << 30;
/// The memory that a decoder may take for anything but pixels, such as a packed colour profile.
const METADATA_BYTES: u64 = 32 << 20;
/// Values of 16 bits that lie closer together than this become at most four levels of 8 bits.
const LEAST_SPAN: u16 = 1024;
/// A colour whose channels are all at least this cannot be seen on white.
const NEARLY_WHITE: u8 = 240;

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
/// It is turned as its EXIF data says, and what is transparent becomes white, or black if all else is white. It is
/// stretched to the square, not cropped. Of an animation, the first frame is taken. A colour profile is ignored.
pub fn decode(bytes: &[u8], side: u32) -> Result<Array3<u8>, Unreadable> {
    let (grey, palette) = super::palette::split(bytes).unzip();
    let mut decoder = open(grey.as_deref().unwrap_or(bytes))?;
    let orientation = orientation(&mut decoder);
    let photo = DynamicImage::from_decoder(decoder).map_err(unreadable)?;
    check_span(&photo)?;
    let mut photo = if photo.has_alpha() { without_transparency(photo.into_rgba8()) } else { photo.into_rgb8() };
    if let Some(colours) = palette {
        photo.pixels_mut().for_each(|pixel| pixel.0 = colours[usize::from(pixel[0])]);
    }

    // A square can be turned after it is shrunk.
    let mut square = DynamicImage::from(stretch(&photo, side)?);
    square.apply_orientation(orientation);
    Array3::from_shape_vec((side as usize, side as usize, 3), square.into_bytes()).map_err(unreadable)
}

/// About the most memory, in bytes, that it takes to [`decode`] a photo. This reads only its header.
pub fn decoding_memory(bytes: &[u8]) -> Result<u64, Unreadable> {
    let grey = super::palette::split(bytes).map(|(grey, _)| grey);
    let decoder = open(grey.as_deref().unwrap_or(bytes))?;
    let (width, height) = decoder.dimensions();
    // A decoder may hold the pixels three times over, and converting them takes four more bytes for each.
    Ok(3 * decoder.total_bytes() + 4 * u64::from(width) * u64::from(height) + 2 * bytes.len() as u64)
}

/// Reads the header of a photo, and checks its size.
fn open(bytes: &[u8]) -> Result<impl ImageDecoder, Unreadable> {
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format().map_err(unreadable)?;
    match reader.format() {
        _ if bytes.is_empty() => return Err(unreadable("the file is empty")),
        Some(ImageFormat::Jpeg) if is_cut_short(bytes) => return Err(unreadable("the JPEG file is truncated")),
        Some(format) if format.reading_enabled() => {}
        _ if let Some(format) = unsupported_format(bytes) => {
            return Err(unreadable(format!("it is a {format} image, which cannot be read; convert it to JPEG or PNG")));
        }
        _ => return Err(unreadable("it is not a JPEG, PNG, WebP, GIF, BMP or TIFF image")),
    }
    let mut limits = Limits::default();
    limits.max_alloc = Some(METADATA_BYTES);
    reader.limits(limits.clone());
    let mut decoder = reader.into_decoder().map_err(unreadable)?;
    let (width, height) = decoder.dimensions();
    if !(1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))) {
        return Err(unreadable(format!("it has {width}×{height} pixels, and the limit is {MAX_PIXELS} in all")));
    }
    if width.max(height) > MAX_SIDE {
        return Err(unreadable(format!("it has {width}×{height} pixels, and the limit is {MAX_SIDE} along a side")));
    }
    limits.max_alloc = Some(METADATA_BYTES + 2 * decoder.total_bytes());
    decoder.set_limits(limits).map_err(unreadable)?;
    Ok(decoder)
}

/// The name of a format that phones and browsers write, and that is not read here.
fn unsupported_format(bytes: &[u8]) -> Option<&'static str> {
    match bytes.get(4..12) {
        Some(b"ftypavif" | b"ftypavis") => Some("AVIF"),
        Some([b'f', b't', b'y', b'p', b'h', b'e', ..] | b"ftypmif1" | b"ftypmsf1") => Some("HEIC"),
        Some([b'J', b'X', b'L', b' ', ..]) => Some("JPEG XL"),
        _ => bytes.starts_with(&[0xff, 0x0a]).then_some("JPEG XL"),
    }
}

fn orientation(decoder: &mut impl ImageDecoder) -> Orientation {
    // Some programs begin the EXIF data of a WebP or a PNG as that of a JPEG begins.
    let exif = decoder.exif_metadata().ok().flatten().unwrap_or_default();
    let after_prefix = exif.strip_prefix(b"Exif\0\0").and_then(Orientation::from_exif_chunk);
    after_prefix.or_else(|| decoder.orientation().ok()).unwrap_or(Orientation::NoTransforms)
}

/// Refuses a photo of 16 bits in which next to nothing would be left to see. Which range should be kept depends on the
/// whole set of photos, so it cannot be chosen for one.
fn check_span(photo: &DynamicImage) -> Result<(), Unreadable> {
    let Some(samples) = photo.as_flat_samples_u16() else { return Ok(()) };
    let channels = usize::from(photo.color().channel_count());
    let colours = channels - usize::from(photo.has_alpha());
    let values = samples.samples.chunks_exact(channels).flat_map(|pixel| &pixel[..colours]);
    let (low, high) = values.fold((u16::MAX, 0), |(low, high), &value| (low.min(value), high.max(value)));
    if low < high && high - low < LEAST_SPAN {
        return Err(unreadable(format!(
            "its 16-bit values span only {low} to {high} of 65535, so it would look blank; scale all such photos alike, to \
             use the whole range"
        )));
    }
    Ok(())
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

/// Lays a photo on white, or on black if nothing of it would show on white.
fn without_transparency(photo: RgbaImage) -> RgbImage {
    let shows_on_white = |[red, green, blue, alpha]: [u8; 4]| alpha >= 16 && red.min(green).min(blue) < NEARLY_WHITE;
    let is_white = !photo.pixels().any(|pixel| shows_on_white(pixel.0)) && photo.pixels().any(|pixel| pixel[3] > 0);
    let background = if is_white { 0 } else { 255 };
    let (width, height) = photo.dimensions();
    // The three channels are written over the four, so that a large photo is not held twice.
    let mut bytes = photo.into_raw();
    let pixels = bytes.len() / 4;
    for pixel in 0..pixels {
        let alpha = u32::from(bytes[4 * pixel + 3]);
        for channel in 0..3 {
            let value = u32::from(bytes[4 * pixel + channel]);
            bytes[3 * pixel + channel] = ((value * alpha + background * (255 - alpha) + 127) / 255) as u8;
        }
    }
    bytes.truncate(3 * pixels);
    RgbImage::from_raw(width, height, bytes).expect("there are three bytes for each pixel")
}
