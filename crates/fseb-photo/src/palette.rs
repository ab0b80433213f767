//! TIFF files with a palette, which the decoder lacks. Told that such a file is grey, it yields the indices.

const PHOTOMETRIC: usize = 262;
const COLOUR_MAP: usize = 320;

/// For a TIFF file with a palette of 256 colours: the same file marked as grey, and the colours.
pub(super) fn split(tiff: &[u8]) -> Option<(Vec<u8>, Vec<[u8; 3]>)> {
    let little_endian = match tiff.get(..4)? {
        b"II*\0" => true,
        b"MM\0*" => false,
        _ => return None,
    };
    let number = |start: usize, size: usize| {
        let (bytes, push) = (tiff.get(start..)?.get(..size)?.iter(), |sum, &byte| sum << 8 | usize::from(byte));
        Some(if little_endian { bytes.rev().fold(0, push) } else { bytes.fold(0, push) })
    };
    // An entry of the directory is a tag, a type, a count, and a value or its place.
    let directory = number(4, 4)?;
    let entry =
        |tag| (0..number(directory, 2)?).map(|index| directory + 2 + 12 * index).find(|&at| number(at, 2) == Some(tag));
    let (photometric, map) = (entry(PHOTOMETRIC)? + 8, entry(COLOUR_MAP)?);
    if number(photometric, 2)? != 3 || number(map + 4, 4)? != 3 * 256 {
        return None;
    }
    let level =
        |channel: usize, index: usize| Some((number(number(map + 8, 4)? + 2 * (256 * channel + index), 2)? >> 8) as u8);
    let colours = (0..256).map(|index| Some([level(0, index)?, level(1, index)?, level(2, index)?]));
    let mut grey = tiff.to_vec();
    grey[photometric + usize::from(!little_endian)] = 1;
    Some((grey, colours.collect::<Option<_>>()?))
}
