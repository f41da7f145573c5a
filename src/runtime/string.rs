//! Strings. Short ones are interned, so they compare by address; long ones are not.
//!
//! A string's bytes normally follow its header. But `s = s .. x` in a loop would then copy `s` each time, so a long
//! string that is appended to repeatedly moves into a *buffer* with room to spare. Each result is a prefix of that
//! buffer, and whichever ends where the used part ends may be extended in place.

use super::{Gc, Header, Result, State, Tag, Value, number};
use crate::bytecode::MAX_SHORT_STRING;

/// Below this length, copying is cheaper than sharing a buffer.
const MIN_SHARED: usize = 256;

#[repr(C)]
pub struct Str {
    pub header: Header,
    /// Of a long string, 0 until it is needed.
    pub hash: u32,
    pub len: usize,
    pub data: *mut u8,
}

impl Str {
    /// Some shape has this as a key. No other string is worth looking for in a shape.
    pub const FIELD: u8 = 1;
    /// Its bytes are in a buffer, whose address follows the header.
    const SHARED: u8 = 2;
    /// It came from appending to a long string.
    const APPENDED: u8 = 4;
    /// It is the name of a metamethod.
    pub const EVENT: u8 = 8;
}

impl Gc<Str> {
    /// The bytes, which last as long as the string does.
    #[inline(always)]
    pub fn bytes<'a>(self) -> &'a [u8] {
        // SAFETY: `data` points at `len` bytes that never change.
        unsafe { std::slice::from_raw_parts(self.data, self.len) }
    }

    /// The same for a short string, without waiting for its `data` to load.
    #[inline(always)]
    pub(super) fn short_bytes<'a>(self) -> &'a [u8] {
        // SAFETY: a short string's bytes follow its header.
        unsafe { std::slice::from_raw_parts(self.tail(), self.len) }
    }

    /// Copies the bytes to the start of `out`, and gives the rest of that, whose first bytes may have changed too.
    #[inline(always)]
    pub fn copy_to(self, out: &mut [u8]) -> &mut [u8] {
        if self.is_short() && out.len() >= MAX_SHORT_STRING {
            // SAFETY: a short string lies in a page, and there is mapped memory behind every page.
            unsafe { out.as_mut_ptr().copy_from_nonoverlapping(self.data, MAX_SHORT_STRING) };
        } else {
            out[..self.len].copy_from_slice(self.bytes());
        }
        &mut out[self.len..]
    }

    /// The bytes as text, for messages and reports.
    pub fn to_text(self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }

    #[inline(always)]
    pub fn is_short(self) -> bool {
        self.len <= MAX_SHORT_STRING
    }

    #[inline(always)]
    pub fn is_event(self) -> bool {
        self.header.flags & Str::EVENT != 0
    }

    #[inline(always)]
    pub fn equals(self, other: Gc<Str>) -> bool {
        self == other || !self.is_short() && self.bytes() == other.bytes()
    }

    /// Most strings that are compared differ early, and finding that out is not worth a call of `memcmp`.
    #[inline(always)]
    pub fn compare(self, other: Gc<Str>) -> std::cmp::Ordering {
        let (left, right) = (self.bytes(), other.bytes());
        left.iter().zip(right).take(8).find(|(a, b)| a != b).map_or_else(|| left.cmp(right), |(a, b)| a.cmp(b))
    }

    /// The buffer that holds its bytes. That is itself a string, whose first word says how much of it is used.
    pub(super) fn buffer(self) -> Option<Gc<Str>> {
        // SAFETY: a shared string was allocated with this word behind it.
        (self.header.flags & Str::SHARED != 0).then(|| unsafe { *self.tail() })
    }

    pub(super) fn size(self) -> usize {
        size_of::<Str>() + if self.buffer().is_some() { 8 } else { self.len }
    }
}

impl State {
    /// Makes a string of any length.
    #[inline]
    pub fn new_string(&mut self, bytes: &[u8]) -> Result<Gc<Str>> {
        if bytes.len() <= MAX_SHORT_STRING { Ok(self.intern(bytes)) } else { self.join([bytes].into_iter()) }
    }

    /// Makes a string from text whose length no script controls, such as a name.
    pub fn name(&mut self, text: impl AsRef<[u8]>) -> Gc<Str> {
        self.new_string(text.as_ref()).expect("small allocations do not fail")
    }

    /// The string of one byte.
    #[inline(always)]
    pub fn character(&self, byte: u8) -> Gc<Str> {
        self.characters[byte as usize].expect("made with the state")
    }

    pub(super) fn intern(&mut self, bytes: &[u8]) -> Gc<Str> {
        if let &[byte] = bytes
            && let Some(string) = self.characters[byte as usize]
        {
            return string;
        }
        let hash = self.strings.hash(bytes);
        let vacancy = match self.strings.find(hash, bytes) {
            Ok(string) => return string,
            Err(vacancy) => vacancy,
        };
        let blank = Str { header: Header::default(), hash, len: bytes.len(), data: std::ptr::null_mut() };
        let mut string = self.heap.new_object(blank, bytes.len());
        string.data = string.tail();
        // SAFETY: the object has room for the bytes behind it.
        unsafe { string.data.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        self.strings.insert(vacancy, string);
        string
    }

    /// A long string whose bytes are still to be written.
    fn blank_string(&mut self, len: usize) -> Result<Gc<Str>> {
        let string = Gc::<Str>::from_bits(self.heap.allocate(len.saturating_add(size_of::<Str>()))? as u64);
        // SAFETY: the allocation is fresh and big enough.
        unsafe { string.as_ptr().write(Str { header: Header::default(), hash: 0, len, data: string.tail() }) };
        Ok(string)
    }

    /// Makes a long string from `parts`.
    #[inline]
    fn join<'a>(&mut self, parts: impl Iterator<Item = &'a [u8]> + Clone) -> Result<Gc<Str>> {
        let string = self.blank_string(parts.clone().map(<[u8]>::len).sum())?;
        let mut end = string.data;
        for part in parts {
            // SAFETY: the string is as long as all the parts.
            unsafe { end.copy_from_nonoverlapping(part.as_ptr(), part.len()) };
            end = end.wrapping_add(part.len());
        }
        Ok(string)
    }

    fn append(&mut self, head: Gc<Str>, tail: &[u8]) -> Result<Gc<Str>> {
        if head.header.flags & Str::APPENDED == 0 {
            let mut string = self.join([head.bytes(), tail].into_iter())?;
            string.header.flags |= Str::APPENDED;
            return Ok(string);
        }
        let len = head.len + tail.len();
        // SAFETY: a buffer holds the used length and then the bytes. Writes stay within it, and past every byte
        // that an existing string can see.
        unsafe {
            let has_room = |buffer: &Gc<Str>| *buffer.tail::<usize>() == head.len && 8 + len <= buffer.len;
            let buffer = match head.buffer().filter(has_room) {
                Some(buffer) => buffer,
                None => {
                    let buffer = self.blank_string(8 + len + len / 2)?;
                    buffer.data.add(8).copy_from_nonoverlapping(head.data, head.len);
                    buffer
                }
            };
            let data = buffer.data.add(8);
            data.add(head.len).copy_from_nonoverlapping(tail.as_ptr(), tail.len());
            *buffer.tail() = len;
            let header = Header { flags: Str::SHARED | Str::APPENDED, ..Header::default() };
            let string = self.heap.new_object(Str { header, hash: 0, len, data }, 8);
            *string.tail() = buffer;
            Ok(string)
        }
    }

    /// Builds a string in the state's scratch buffer, which spares an allocation.
    #[inline]
    pub fn build_string(&mut self, fill: impl FnOnce(&mut State, &mut Vec<u8>) -> Result<()>) -> Result<Gc<Str>> {
        self.with_scratch(|state, buffer| fill(state, buffer).and_then(|()| state.new_string(buffer)))
    }

    #[inline]
    pub fn with_scratch<T>(&mut self, work: impl FnOnce(&mut State, &mut Vec<u8>) -> T) -> T {
        let mut buffer = std::mem::take(&mut self.scratch);
        buffer.clear();
        let result = work(self, &mut buffer);
        if buffer.capacity() <= 1 << 20 {
            self.scratch = buffer;
        }
        result
    }

    /// Makes a string of a known length, whose every byte `fill` writes.
    #[inline]
    pub fn fill_string(
        &mut self,
        len: usize,
        fill: impl FnOnce(&mut State, &mut [u8]) -> Result<()>,
    ) -> Result<Gc<Str>> {
        if let Some(bytes) = [0; MAX_SHORT_STRING].get_mut(..len) {
            return fill(self, bytes).map(|()| self.intern(bytes));
        }
        let string = self.blank_string(len)?;
        // SAFETY: the string has `len` bytes, and nothing else knows of it yet.
        fill(self, unsafe { std::slice::from_raw_parts_mut(string.data, len) }).map(|()| string)
    }

    /// Appends `bytes` to a buffer whose size a script controls.
    #[inline(always)]
    pub fn extend(&self, buffer: &mut Vec<u8>, bytes: &[u8]) -> Result<()> {
        self.heap.extend(buffer, bytes)
    }

    /// Appends `value` to such a buffer, if it is a string or a number, and says whether it is.
    #[inline(always)]
    pub fn extend_with(&self, buffer: &mut Vec<u8>, value: Value) -> Result<bool> {
        match (value.as_str(), value.as_number()) {
            (Some(string), _) => self.extend(buffer, string.bytes())?,
            (_, Some(number)) => self.heap.make_room(buffer, 32).map(|()| number::write(buffer, number))?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Joins strings and numbers.
    #[inline]
    pub fn concat(&mut self, values: impl Iterator<Item = Value> + Clone) -> Result<Gc<Str>> {
        // Most results are short. Each part is then copied as one block of fixed size, which takes no branch.
        let (mut text, mut len) = ([0; 2 * MAX_SHORT_STRING], 0);
        for value in values.clone() {
            if let Some(string) = value.as_str().filter(|string| len + string.len <= MAX_SHORT_STRING) {
                // SAFETY: a short string lies in a page, and there is mapped memory behind every page.
                unsafe { text.as_mut_ptr().add(len).copy_from_nonoverlapping(string.data, MAX_SHORT_STRING) };
                len += string.len;
            } else if let Some(int) =
                value.as_int().filter(|_| len <= MAX_SHORT_STRING - <i64 as itoa::Integer>::MAX_STR_LEN)
            {
                len += number::write_int(&mut text[len..], int);
            } else {
                return self.concat_long(values);
            }
        }
        Ok(self.intern(&text[..len]))
    }

    fn concat_long(&mut self, values: impl Iterator<Item = Value> + Clone) -> Result<Gc<Str>> {
        let head = values.clone().next().filter(|first| first.as_str().is_some_and(|string| string.len >= MIN_SHARED));
        if head.is_none() && values.clone().all(|value| value.tag == Tag::Str) {
            return self.join(values.map(|value| Gc::<Str>::from_bits(value.bits).bytes()));
        }
        self.with_scratch(|state, buffer| {
            for value in values.skip(head.iter().len()) {
                state.extend_with(buffer, value)?;
            }
            match head.and_then(Value::as_str) {
                Some(head) if buffer.is_empty() => Ok(head),
                Some(head) => state.append(head, buffer),
                None => state.new_string(buffer),
            }
        })
    }

    /// The string that `value` is or, for a number, is written as.
    #[inline]
    pub fn to_str(&mut self, value: Value) -> Option<Gc<Str>> {
        match value.tag {
            Tag::Int | Tag::Float => self.concat(std::iter::once(value)).ok(),
            _ => value.as_str(),
        }
    }

    /// Gives a long string its hash, before it is used as a key.
    #[inline]
    pub(super) fn ensure_hash(&self, mut string: Gc<Str>) {
        if string.hash == 0 {
            string.hash = self.strings.hash(string.bytes());
        }
    }
}
