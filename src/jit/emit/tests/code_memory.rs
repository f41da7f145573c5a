//! Room in code memory, and the protection of its pages.

use super::*;

#[test]
fn code_is_appended_until_the_memory_is_full() {
    let mut memory = CodeMemory::new(256).unwrap();
    let start = memory.next_address();
    assert_eq!(memory.append(&[1; 65]).unwrap(), Some(start));
    assert_eq!((memory.used(), memory.next_address()), (128, start + 128));
    assert_eq!(memory.append(&[2; 129]).unwrap(), None);
    assert_eq!(memory.append(&[2; 128]).unwrap(), Some(start + 128));
    assert_eq!(memory.append(&[3]).unwrap(), None);
    memory.seal().unwrap();
    memory.truncate(start + 128);
    assert_eq!(memory.append(&[3]).unwrap(), Some(start + 128));
    memory.write(start + 1, &[4]).unwrap();
    assert_eq!((memory.read(start, 3), memory.read(start + 128, 1)), (&[1, 4, 1][..], &[3][..]));
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_opens_only_its_own_pages() {
    const LARGEST_PAGE: usize = 1 << 16;
    let mut memory = CodeMemory::new(8 * LARGEST_PAGE).unwrap();
    let start = memory.append(&vec![0; 3 * LARGEST_PAGE]).unwrap().unwrap();
    let places = [0, 1, 2].map(|page| start + page * LARGEST_PAGE);
    // The kernel will not read from a file into a page that is not writable.
    let zeros = std::fs::File::open("/dev/zero").unwrap();
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(&zeros);
    // SAFETY: each byte is in the code memory, and is 0 already.
    let writable = || places.map(|place| unsafe { libc::read(descriptor, place as _, 1) } == 1);
    memory.seal().unwrap();
    assert_eq!(writable(), [false; 3]);
    memory.write(places[2], &[0]).unwrap();
    memory.write(places[0], &[0]).unwrap();
    assert_eq!(writable(), [true, false, true]);
    memory.seal().unwrap();
    assert_eq!(writable(), [false; 3]);
    memory.write(places[1] - 1, &[0; 2]).unwrap();
    assert_eq!(writable()[1..], [true, false]);
}
