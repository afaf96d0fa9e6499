//! Allocation that fails cleanly, and arrays that are owned or mapped.

use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use memmap2::Mmap;

use crate::{Error, Result};

/// Smaller requests skip the question of how much memory there is.
const LARGE: f64 = (256 << 20) as f64;

fn capacity() -> f64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let machine = system.total_memory();
    let container = system.cgroup_limits().map_or(machine, |c| c.total_memory);
    match machine.min(container) {
        0 => isize::MAX as f64,
        bytes => bytes as f64,
    }
}

/// Refuses a size that the machine cannot hold. The allocator would often grant it, and the
/// process would be killed later, while filling it.
pub fn ensure(bytes: f64, what: &'static str) -> Result<()> {
    if bytes > LARGE && bytes > capacity() {
        return Err(Error::TooLarge { what, bytes });
    }
    Ok(())
}

/// A zeroed array of the given shape. Pages cost nothing until they are written.
pub(crate) fn zeroed<T: Zeroable>(shape: &[usize], what: &'static str) -> Result<Vec<T>> {
    let bytes = size_of::<T>() as f64 * shape.iter().map(|&n| n as f64).product::<f64>();
    ensure(bytes, what)?;
    let len = shape.iter().fold(1_usize, |len, &n| len.saturating_mul(n));
    let array = bytemuck::try_zeroed_vec(len).map_err(|()| Error::TooLarge { what, bytes })?;
    prefer_huge_pages(&array);
    Ok(array)
}

/// An empty array with room for `len` elements if the address space has it. Room that is never
/// written costs nothing, and an array that does not grow keeps its huge pages.
pub(crate) fn roomy<T>(len: usize) -> Vec<T> {
    let mut array = Vec::new();
    if array.try_reserve_exact(len).is_ok() {
        prefer_huge_pages(&array);
    }
    array
}

/// Appends to a growing array.
pub(crate) fn append<T: Copy>(array: &mut Vec<T>, more: &[T], what: &'static str) -> Result<()> {
    if array.capacity() - array.len() < more.len() {
        let bytes = ((array.len() + more.len()) * size_of::<T>()) as f64;
        ensure(bytes, what)?;
        array.try_reserve(more.len()).map_err(|_| Error::TooLarge { what, bytes })?;
        prefer_huge_pages(array);
    }
    array.extend_from_slice(more);
    Ok(())
}

/// Huge pages make both first writes and random reads several times cheaper.
#[cfg(target_os = "linux")]
fn prefer_huge_pages<T>(array: &Vec<T>) {
    let bytes = array.capacity() * size_of::<T>();
    if bytes >= 2 << 20 {
        // Whole pages around the array: advice on part of a mapping would split it in two,
        // and the allocator could then no longer grow it in place.
        let start = array.as_ptr().addr();
        let first_page = array.as_ptr().with_addr(start & !4095).cast_mut();
        // SAFETY: this advice changes no content, and a refusal is harmless.
        unsafe { libc::madvise(first_page.cast(), bytes + (start & 4095), libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages<T>(_: &Vec<T>) {}

/// An immutable array that is owned, or is part of a mapped file.
pub enum Buffer<T> {
    /// On the heap.
    Owned(Vec<T>),
    /// A range of bytes that is aligned for `T`.
    Mapped(Arc<Mmap>, Range<usize>, PhantomData<T>),
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Owned(array) => array,
            Self::Mapped(map, range, _) => bytemuck::cast_slice(&map[range.clone()]),
        }
    }
}

/// An array that several threads write, each in parts of its own that form no regular pattern.
pub(crate) struct Shared<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: `part` is the only access, and its callers keep the threads apart.
unsafe impl<T: Send> Sync for Shared<'_, T> {}

impl<'a, T> Shared<'a, T> {
    pub(crate) fn new(array: &'a mut [T]) -> Self {
        Self { start: array.as_mut_ptr(), len: array.len(), borrow: PhantomData }
    }

    /// # Safety
    /// No other live part may overlap this one.
    #[expect(clippy::mut_from_ref)]
    #[inline(always)]
    pub(crate) unsafe fn part(&self, start: usize, len: usize) -> &mut [T] {
        assert!(start <= self.len && len <= self.len - start);
        // SAFETY: in bounds by the assertion, and exclusive by the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(start), len) }
    }
}
