//! Allocation that fails cleanly, and arrays that are owned or mapped.

use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};
use memmap2::Mmap;

use crate::{Error, Result};

/// Smaller requests skip the question of how much memory there is.
const LARGE: f64 = (256 << 20) as f64;

/// The bytes that this process may use: the machine's, or those of its control group.
pub fn capacity() -> f64 {
    let total = sysinfo::System::new().map_or(0, |mut system| {
        system.refresh_memory();
        system.total_memory()
    });
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limit = group_limit(&groups, Path::new("/sys/fs/cgroup")).unwrap_or(u64::MAX);
    match total.min(limit).min(address_limit().unwrap_or(u64::MAX)) {
        0 => isize::MAX as f64,
        bytes => bytes as f64,
    }
}

/// The bytes that this process could take now without swapping, up to its [`capacity`].
pub fn available() -> f64 {
    let free = sysinfo::System::new().map_or(0, |mut system| {
        system.refresh_memory();
        system.available_memory()
    });
    if free == 0 { capacity() } else { capacity().min(free as f64) }
}

/// What `ulimit -v` has set.
fn address_limit() -> Option<u64> {
    let limits = std::fs::read_to_string("/proc/self/limits").ok()?;
    limits.split_once("Max address space")?.1.split_whitespace().next()?.parse().ok()
}

/// The lowest memory limit of the listed control groups and of those above them. A container sets
/// its limit at the root, but Slurm and systemd set theirs further down.
fn group_limit(groups: &str, mount: &Path) -> Option<u64> {
    let limit_of = |line: &str| {
        let (_, line) = line.split_once(':')?;
        let (controllers, group) = line.split_once(":/")?;
        let (mount, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            "memory" => (mount.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let read = |group: &Path| std::fs::read_to_string(mount.join(group).join(file)).ok();
        Path::new(group).ancestors().filter_map(|group| read(group)?.trim().parse().ok()).min()
    };
    groups.lines().filter_map(limit_of).min()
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

/// Rows that several threads write, in no regular pattern. Each row is handed out once.
pub(crate) struct RowsOnce<'a, T> {
    start: *mut T,
    width: usize,
    taken: Vec<AtomicBool>,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: `take` is the only access, and it gives each row to one thread.
unsafe impl<T: Send> Sync for RowsOnce<'_, T> {}

impl<'a, T> RowsOnce<'a, T> {
    pub(crate) fn new(array: &'a mut [T], width: usize) -> Self {
        let taken = (0..array.len() / width).map(|_| AtomicBool::new(false)).collect();
        Self { start: array.as_mut_ptr(), width, taken, borrow: PhantomData }
    }

    /// # Panics
    /// If the row does not exist, or has been taken before.
    #[inline(always)]
    pub(crate) fn take(&self, row: usize) -> &'a mut [T] {
        assert!(!self.taken[row].swap(true, Relaxed), "row {row} is written twice");
        // SAFETY: the row has a flag, so it is in bounds, and only one caller finds it unset.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(row * self.width), self.width) }
    }

    /// How many rows nobody has taken.
    pub(crate) fn left(&self) -> usize {
        self.taken.iter().filter(|taken| !taken.load(Relaxed)).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_above_the_process_counts() {
        let mount = std::env::temp_dir().join(format!("graphgait-groups-{}", std::process::id()));
        for (file, limit) in [
            ("slurm/job/step/memory.max", "max\n"),
            ("slurm/job/memory.max", "4000\n"),
            ("slurm/memory.max", "9000\n"),
            ("other/memory.max", "1\n"),
            ("memory/memory.limit_in_bytes", "7000\n"),
        ] {
            std::fs::create_dir_all(mount.join(file).parent().unwrap()).unwrap();
            std::fs::write(mount.join(file), limit).unwrap();
        }
        assert_eq!(group_limit("0::/slurm/job/step\n", &mount), Some(4000));
        assert_eq!(group_limit("5:cpu:/other\n4:memory:/docker/unseen\n", &mount), Some(7000));
        assert_eq!(group_limit("0::/\n", &mount), None);
        std::fs::remove_dir_all(mount).unwrap();
    }

    #[test]
    #[should_panic(expected = "row 1 is written twice")]
    fn a_row_is_handed_out_once() {
        let mut array = [0; 6];
        let rows = RowsOnce::new(&mut array, 2);
        assert_eq!((rows.take(1).len(), rows.left()), (2, 2));
        rows.take(1);
    }
}
