//! Finds the next byte of some class, sixteen at a time, so that no branch depends on how far away it is.

use wide::u8x16;

/// Sixteen bytes of text. A question about them gives one bit for each.
#[derive(Clone, Copy)]
pub(super) struct Chunk(u8x16);

impl Chunk {
    #[inline(always)]
    pub(super) fn new(bytes: [u8; 16]) -> Chunk {
        Chunk(bytes.into())
    }

    #[inline(always)]
    pub(super) fn any_of<const N: usize>(self, bytes: [u8; N]) -> u32 {
        let is = |byte| self.0.simd_eq(u8x16::splat(byte));
        bytes.into_iter().fold(u8x16::ZERO, |found, byte| found | is(byte)).to_bitmask()
    }

    #[inline(always)]
    pub(super) fn between(self, low: u8, high: u8) -> u32 {
        self.0.max(u8x16::splat(low)).min(u8x16::splat(high)).simd_eq(self.0).to_bitmask()
    }
}

/// The place of the first byte from `at` on that `is_sought` picks, or else the end of the text.
#[inline(always)]
pub(super) fn find(text: &[u8], mut at: usize, is_sought: impl Fn(Chunk) -> u32) -> usize {
    while at < text.len() {
        let bytes = text[at..].first_chunk().copied().unwrap_or_else(|| padded(&text[at..]));
        let found = is_sought(Chunk::new(bytes)) as u16;
        if found != 0 {
            return (at + found.trailing_zeros() as usize).min(text.len());
        }
        at += bytes.len();
    }
    text.len()
}

#[cold]
fn padded(end: &[u8]) -> [u8; 16] {
    std::array::from_fn(|at| end.get(at).copied().unwrap_or(0))
}
