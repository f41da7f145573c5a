//! References to heap objects, and the header that every object starts with.

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

/// The first four bytes of every object. Its type is not here: the tag of whatever refers to it says that.
#[derive(Clone, Copy, Default, Debug)]
#[repr(C)]
pub struct Header {
    /// 0 while the object is young, then the epoch of the collection that last reached it.
    pub mark: u8,
    /// In an old object, set while a store into it must tell the collector. In a young one, always clear.
    pub armed: u8,
    /// The meaning of these bits belongs to the object's type, but for [`Header::FINALIZE`] and [`Header::KEPT`].
    pub flags: u8,
    /// A table's inline slots.
    pub capacity: u8,
}

impl Header {
    /// It is on the list of objects with a finalizer.
    pub const FINALIZE: u8 = 0x80;
    /// It is young, and on the list of objects that the next minor collection keeps.
    pub const KEPT: u8 = 0x40;
}

/// A reference to a heap object.
///
/// This is the one place where the runtime trusts itself instead of the borrow checker. Two rules make it sound:
///
/// 1. Only a collection frees objects, and one happens only while Lua code runs. Rust code that calls Lua keeps
///    what it needs afterwards on the Lua stack.
/// 2. The references that `Deref` hands out are used at once and not kept, so methods are written on `Gc<T>`.
#[repr(transparent)]
pub struct Gc<T>(NonNull<T>);

impl<T> Gc<T> {
    #[inline(always)]
    pub(crate) fn from_bits(bits: u64) -> Gc<T> {
        debug_assert!(bits != 0);
        // SAFETY: callers pass the payload of a value whose tag says that it is a `T`, or a fresh allocation.
        Gc(unsafe { NonNull::new_unchecked(bits as *mut T) })
    }

    #[inline(always)]
    pub fn bits(self) -> u64 {
        self.0.as_ptr() as u64
    }

    #[inline(always)]
    pub fn as_ptr(self) -> *mut T {
        self.0.as_ptr()
    }

    /// The address just past the fixed part of the object, where its variable part starts.
    #[inline(always)]
    pub(crate) fn tail<U>(self) -> *mut U {
        self.as_ptr().wrapping_add(1).cast()
    }
}

impl<T> Clone for Gc<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Gc<T> {}

impl<T> PartialEq for Gc<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Gc<T> {}

impl<T> std::hash::Hash for Gc<T> {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.0.hash(hasher);
    }
}

impl<T> std::fmt::Debug for Gc<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl<T> Deref for Gc<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: by the rules above.
        unsafe { self.0.as_ref() }
    }
}

impl<T> DerefMut for Gc<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: by the rules above.
        unsafe { self.0.as_mut() }
    }
}
