//! Decoding the photos of requests, within a bound on memory. A small file can hold very many pixels.

use std::sync::Arc;

use fseb_photo::{Unreadable, decode, decoding_memory};
use ndarray::Array3;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::body::HeldBody;
use crate::failure::Failure;

/// The memory, in MiB, that the photos being decoded may take. Small ones have their own, and so never wait for a large one.
const LARGE_PHOTOS_MIB: u32 = 700;
const SMALL_PHOTOS_MIB: u32 = 128;
/// At most this many threads decode photos or read their headers. Large photos leave some of them to the others.
pub(crate) const DECODING_THREADS: usize = 6;
const LARGE_PHOTOS_AT_ONCE: u32 = 4;

pub(crate) struct PhotoDecoder {
    large: Arc<Semaphore>,
    small: Arc<Semaphore>,
}

impl PhotoDecoder {
    pub(crate) fn new() -> Self {
        let [large, small] = [LARGE_PHOTOS_MIB, SMALL_PHOTOS_MIB].map(|mib| Semaphore::new(mib as usize).into());
        Self { large, small }
    }

    pub(crate) async fn decode(&self, body: HeldBody, side: u32) -> Result<Array3<u8>, Failure> {
        let read_header = move || decoding_memory(&body.bytes).map(|bytes| (body, bytes));
        let (body, bytes) = spawn_blocking(read_header).await.map_err(Failure::internal)?.map_err(unreadable)?;
        let mib = u32::try_from(bytes.div_ceil(1 << 20)).unwrap_or(u32::MAX);
        if mib > LARGE_PHOTOS_MIB {
            return Err(Failure::too_large(format!(
                "the photo has too many pixels: decoding it would take {mib} MiB, and the limit is {LARGE_PHOTOS_MIB}"
            )));
        }
        let (pool, share) = match mib <= SMALL_PHOTOS_MIB {
            true => (&self.small, mib),
            false => (&self.large, mib.max(LARGE_PHOTOS_MIB / LARGE_PHOTOS_AT_ONCE)),
        };
        let permit = Arc::clone(pool).acquire_many_owned(share).await.map_err(Failure::internal)?;
        let decode_and_release = move || {
            let photo = decode(&body.bytes, side);
            drop(permit);
            photo
        };
        spawn_blocking(decode_and_release).await.map_err(Failure::internal)?.map_err(unreadable)
    }
}

fn unreadable(cause: Unreadable) -> Failure {
    Failure::bad_request(format!("what is sent must be a photo, and this cannot be read: {cause}"))
}
