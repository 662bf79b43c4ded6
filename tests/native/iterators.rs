//! Loops as Rust programmers write them.

#[unsafe(no_mangle)]
pub fn dot(a: &[u32], b: &[u32]) -> u32 {
    a.iter().zip(b).map(|(a, b)| a.wrapping_mul(*b)).fold(0, u32::wrapping_add)
}

#[unsafe(no_mangle)]
pub fn deltas(values: &mut [u32]) {
    let mut old = 0;
    for value in values {
        *value = value.wrapping_sub(std::mem::replace(&mut old, *value));
    }
}

#[unsafe(no_mangle)]
pub fn indexed(out: &mut [f32], a: &[f32], n: usize) {
    for i in 0..n {
        out[i] = 2.0 * a[i];
    }
}
