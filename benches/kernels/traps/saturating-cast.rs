// Float samples to 16-bit ones, with Rust's saturating `as`.
#[unsafe(no_mangle)]
pub fn kernel(pcm: &mut [i16], samples: &[f32]) {
    for (slot, sample) in pcm.iter_mut().zip(samples) {
        *slot = (sample * 40000.0) as i16;
    }
}
