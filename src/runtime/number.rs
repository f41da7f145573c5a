//! Numbers as text.

use crate::syntax::Number;

/// Appends a number as `tostring` writes it.
#[inline]
pub fn write(out: &mut Vec<u8>, number: Number) {
    match number {
        Number::Int(int) => out.extend_from_slice(itoa::Buffer::new().format(int).as_bytes()),
        Number::Float(float) => {
            let start = out.len();
            write_float(out, float);
            if out[start..].iter().all(|byte| matches!(byte, b'-' | b'0'..=b'9')) {
                out.extend_from_slice(b".0");
            }
        }
    }
}

/// Appends a float in C's `%.14g`.
pub fn write_float(out: &mut Vec<u8>, float: f64) {
    let mut text = [0u8; 32];
    // SAFETY: the buffer's size is passed along, and the format takes one double.
    let len = unsafe { libc::snprintf(text.as_mut_ptr().cast(), text.len(), c"%.14g".as_ptr(), float) };
    out.extend_from_slice(&text[..len as usize]);
}
