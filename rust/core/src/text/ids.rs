//! From the names of nodes to their numbers, in ascending order of id.
//!
//! While a file is read, each id becomes a code: a small plain integer is its own code, and
//! any other id is given one through a hash table.

use std::cmp::Ordering;
use std::ops::Range;

use xxhash_rust::xxh3::xxh3_128;

use super::source::{as_text, quote};
use crate::error::require;
use crate::exec::ranges;
use crate::limits::MAX_NODES;
use crate::memory::{append, roomy, zeroed};
use crate::simd::prefetch;
use crate::{Exec, Result, narrow, size};

/// Small enough that a bit for each costs little.
const SMALL: u32 = 100_000_000;
const WHAT: &str = "the ids";

/// Strings, end to end.
#[derive(Default)]
pub struct Texts {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Texts {
    fn push(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        self.ends.push(self.bytes.len());
    }

    fn get(&self, i: usize) -> &[u8] {
        &self.bytes[i.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[i]]
    }
}

/// The id of each node.
pub enum Ids {
    /// All are plain integers that fit.
    Integers(Vec<i64>),
    /// They are not: the texts, and the order in which to take them.
    Texts(Texts, Vec<u32>),
}

impl Ids {
    /// The number of nodes.
    pub fn count(&self) -> usize {
        match self {
            Self::Integers(values) => values.len(),
            Self::Texts(_, order) => order.len(),
        }
    }

    /// The ids in order, if they are text.
    pub fn texts(&self) -> impl ExactSizeIterator<Item = std::borrow::Cow<'_, str>> {
        (0..self.count()).map(move |i| match self {
            Self::Integers(values) => values[i].to_string().into(),
            Self::Texts(texts, order) => String::from_utf8_lossy(texts.get(order[i] as usize)),
        })
    }
}

/// Whether printing the text's value gives the text again: `7` and `-7`, but not `007` or `+7`.
fn is_plain_integer(text: &[u8]) -> bool {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    text == b"0"
        || (digits.first().is_some_and(|&d| d != b'0') && digits.iter().all(u8::is_ascii_digit))
}

fn by_value(a: &[u8], b: &[u8]) -> Ordering {
    match (a[0] == b'-', b[0] == b'-') {
        (true, true) => (b.len(), b).cmp(&(a.len(), a)),
        (a_negative, b_negative) => (b_negative, a.len(), a).cmp(&(a_negative, b.len(), b)),
    }
}

#[inline(always)]
fn small_value(text: &[u8]) -> Option<u32> {
    if !matches!(text, [b'1'..=b'9', ..] | b"0") || text.len() > SMALL.ilog10() as usize {
        return None;
    }
    text.iter().try_fold(0, |value, &byte| {
        byte.is_ascii_digit().then(|| value * 10 + u32::from(byte - b'0'))
    })
}

/// The ids of one chunk, in the order read.
#[derive(Default)]
pub(super) struct Batch {
    codes: Vec<u32>,
    largest: u32,
    /// The ids that still need a code, with their hashes and their places in `codes`.
    texts: Texts,
    waiting: Vec<([u32; 3], u32)>,
}

impl Batch {
    #[inline(always)]
    fn push_integer(&mut self, id: i64) -> Result<()> {
        match u32::try_from(id) {
            Ok(code) if code < SMALL => {
                self.largest = self.largest.max(code);
                self.codes.push(code);
                Ok(())
            }
            _ => self.push(itoa::Buffer::new().format(id).as_bytes(), 0),
        }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, id: &[u8], line: usize) -> Result<()> {
        let code = small_value(id);
        if code.is_none() {
            if !id.iter().fold(true, |plain, byte| plain & (1..128).contains(byte)) {
                as_text(id, line)?;
            }
            let [a, b, c, _] = bytemuck::cast(xxh3_128(id));
            self.texts.push(id);
            self.waiting.push(([a, b, c], narrow(self.codes.len())));
        }
        self.largest = self.largest.max(code.unwrap_or(0));
        self.codes.push(code.unwrap_or(0));
        Ok(())
    }
}

/// Collects the codes of all batches.
#[derive(Default)]
pub(super) struct Coder {
    codes: Vec<u32>,
    largest: u32,
    texts: Texts,
    /// 96 bits of hash and a code, or zeros. Among two billion ids, two share a hash with a
    /// chance below 1e-10, so texts are not compared and a look-up reads one place.
    slots: Vec<[u32; 4]>,
}

fn slot_of(slots: &[[u32; 4]], hash: &[u32]) -> usize {
    let mut at = hash[0] as usize & (slots.len() - 1);
    while slots[at][3] != 0 && slots[at][..3] != *hash {
        at = (at + 1) & (slots.len() - 1);
    }
    at
}

impl Coder {
    pub(super) fn take(&mut self, mut batch: Batch) -> Result<()> {
        for (i, &(hash, place)) in batch.waiting.iter().enumerate() {
            if 3 * self.texts.ends.len() >= 2 * self.slots.len() {
                self.grow()?;
            }
            if let Some((later, _)) = batch.waiting.get(i + 24) {
                prefetch(&self.slots, later[0] as usize & (self.slots.len() - 1));
            }
            let at = slot_of(&self.slots, &hash);
            if self.slots[at][3] == 0 {
                require!(self.texts.ends.len() < MAX_NODES, "there are more than {MAX_NODES} ids");
                self.slots[at] = [hash[0], hash[1], hash[2], SMALL + narrow(self.texts.ends.len())];
                self.texts.push(batch.texts.get(i));
            }
            batch.codes[place as usize] = self.slots[at][3];
        }
        self.largest = self.largest.max(batch.largest);
        append(&mut self.codes, &batch.codes, "the rows of the file")
    }

    fn grow(&mut self) -> Result<()> {
        let mut slots = zeroed(&[(2 * self.slots.len()).max(1024)], WHAT)?;
        for slot in self.slots.iter().filter(|slot| slot[3] != 0) {
            let at = slot_of(&slots, &slot[..3]);
            slots[at] = *slot;
        }
        self.slots = slots;
        Ok(())
    }

    /// The distinct ids in ascending order, and the number of each id that was read.
    pub(super) fn finish(self, exec: &Exec) -> Result<(Ids, Vec<u32>)> {
        let Self { mut codes, largest, mut texts, slots } = self;
        drop(slots);
        let mut seen: Vec<u64> = zeroed(&[largest as usize / 64 + 1], WHAT)?;
        for codes in codes.chunks(1 << 22) {
            codes
                .iter()
                .filter(|&&code| code < SMALL)
                .for_each(|&code| seen[code as usize / 64] |= 1 << (code % 64));
            exec.check()?;
        }
        let mut smalls: Vec<i64> = Vec::new();
        let mut before: Vec<u32> = zeroed(&[seen.len()], WHAT)?;
        for ((word, &bits), before) in
            (0..).zip(&seen).zip(&mut before).filter(|((_, bits), _)| **bits != 0)
        {
            *before = narrow(smalls.len());
            smalls.extend((0..64).filter(|bit| bits >> bit & 1 == 1).map(|bit| word * 64 + bit));
        }

        // Positions so far: the hashed ids as they were met, then the small ones.
        let hashed = narrow(texts.ends.len());
        require!(
            hashed as usize + smalls.len() <= MAX_NODES,
            "there are more than {MAX_NODES} ids"
        );
        let (ids, numbers) = if hashed == 0 {
            (Ids::Integers(smalls), Vec::new())
        } else {
            smalls
                .into_iter()
                .for_each(|value| texts.push(itoa::Buffer::new().format(value).as_bytes()));
            sorted(texts)
        };
        exec.for_each(codes.chunks_mut(1 << 16), |codes| {
            for code in codes {
                let position = code.checked_sub(SMALL).unwrap_or_else(|| {
                    let word = *code as usize / 64;
                    hashed + before[word] + (seen[word] & ((1 << (*code % 64)) - 1)).count_ones()
                });
                *code = numbers.get(position as usize).copied().unwrap_or(position);
            }
            Ok(())
        })?;
        codes.shrink_to_fit();
        Ok((ids, codes))
    }
}

/// Sorts ids, by value if all are plain integers, and returns the rank of each.
fn sorted(texts: Texts) -> (Ids, Vec<u32>) {
    let all = || (0..texts.ends.len()).map(|i| texts.get(i));
    let numeric = all().all(is_plain_integer);
    let value = |text: &[u8]| std::str::from_utf8(text).ok()?.parse::<i64>().ok();
    let values: Option<Vec<i64>> = numeric.then(|| all().map(value).collect()).flatten();
    // Most comparisons end at a key of 96 bits, which lies beside the position.
    let shared = all().fold(usize::MAX, |len, text| {
        text.iter().zip(texts.get(0)).take(len).take_while(|(a, b)| a == b).count()
    });
    let key = |(i, text): (usize, &[u8])| {
        let key = match &values {
            Some(values) => u128::from(values[i].cast_unsigned() ^ 1 << 63),
            None if numeric => 0,
            None => (0..12)
                .fold(0, |key, at| key << 8 | u128::from(*text.get(shared + at).unwrap_or(&0))),
        };
        key << 32 | i as u128
    };
    let mut keys: Vec<u128> = all().enumerate().map(key).collect();
    keys.sort_unstable();
    let position = |key: &u128| size(u64::try_from(key & 0xffff_ffff).unwrap_or_default());
    let compare = if numeric { by_value } else { <[u8]>::cmp };
    for tied in keys.chunk_by_mut(|a, b| a >> 32 == b >> 32) {
        tied.sort_unstable_by(|a, b| compare(texts.get(position(a)), texts.get(position(b))));
    }
    let order: Vec<u32> = keys.iter().map(|key| narrow(position(key))).collect();
    let mut ranks = vec![0; order.len()];
    (0..).zip(&order).for_each(|(rank, &i)| ranks[i as usize] = rank);
    match values {
        Some(values) => (Ids::Integers(order.iter().map(|&i| values[i as usize]).collect()), ranks),
        None => (Ids::Texts(texts, order), ranks),
    }
}

/// Ids that are already in memory.
#[derive(Clone, Copy)]
pub enum Column<'a> {
    /// Integers.
    Integers(&'a [i64]),
    /// Integers of 32 bits.
    Narrow(&'a [i32]),
    /// Strings.
    Strings(&'a [String]),
    /// Arrow's layout: id `i` is `bytes[offsets[i]..offsets[i + 1]]`.
    Packed {
        /// One more than there are ids.
        offsets: &'a [usize],
        /// UTF-8.
        bytes: &'a [u8],
    },
}

impl Column<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Integers(ids) => ids.len(),
            Self::Narrow(ids) => ids.len(),
            Self::Strings(ids) => ids.len(),
            Self::Packed { offsets, .. } => offsets.len().saturating_sub(1),
        }
    }

    fn batch(&self, rows: Range<usize>) -> Result<Batch> {
        let mut batch = Batch { codes: Vec::with_capacity(rows.len()), ..Batch::default() };
        let mut push = |id: &[u8]| {
            require!(!id.contains(&0), "the id {} holds a NUL character", quote(id));
            batch.push(id, 0)
        };
        match *self {
            Self::Strings(ids) => ids[rows].iter().try_for_each(|id| push(id.as_bytes()))?,
            Self::Packed { offsets, bytes } => {
                rows.into_iter().try_for_each(|i| push(&bytes[offsets[i]..offsets[i + 1]]))?;
            }
            Self::Integers(ids) => ids[rows].iter().try_for_each(|&id| batch.push_integer(id))?,
            Self::Narrow(ids) => {
                ids[rows].iter().try_for_each(|&id| batch.push_integer(id.into()))?
            }
        }
        Ok(batch)
    }
}

/// The distinct ids of the columns in the order that a file's nodes have, and each entry's number.
pub fn order_ids(columns: &[Column], exec: &Exec) -> Result<(Ids, Vec<u32>)> {
    let codes = roomy(columns.iter().map(Column::len).sum());
    let mut coder = Coder { codes, ..Coder::default() };
    let parts: Vec<_> =
        columns.iter().flat_map(|c| ranges(c.len(), 1 << 15).map(move |rows| (c, rows))).collect();
    let batch = |(): &mut (), (column, rows): (&Column, _)| column.batch(rows);
    exec.ordered(parts.into_iter(), || (), batch, |batch| coder.take(batch))?;
    coder.finish(exec)
}
