//! Stored graphs and models: safetensors files, with a JSON description and a checksum.

use std::collections::HashMap;
use std::fs::File;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;

use bytemuck::Pod;
use memmap2::Mmap;
pub use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorView};
use safetensors::{SafeTensorError, SafeTensors};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::error::require;
use crate::memory::{Buffer, zeroed};
use crate::{Error, Exec, Result};

const DESCRIPTION: &str = "graphgait";
const CHECKSUM: &str = "xxh3";
/// Part of the format: arrays are hashed in pieces of this size, in parallel.
const PIECE: usize = 1 << 24;

/// A named array.
pub struct Array<'a> {
    /// Its name in the file.
    pub name: &'a str,
    /// The type of its elements.
    pub dtype: Dtype,
    /// Its shape.
    pub shape: &'a [usize],
    /// Its content, little-endian and in C order.
    pub bytes: &'a [u8],
}

fn convert(error: SafeTensorError) -> Error {
    match error {
        SafeTensorError::IoError(error) => Error::Io(error),
        other => Error::Invalid(format!("not a graphgait file, or cut short or damaged ({other})")),
    }
}

/// A hash of the description and of each array's name, type, shape and content.
pub fn checksum(description: &str, arrays: &[Array], exec: &Exec) -> Result<String> {
    let mut sorted: Vec<_> = arrays.iter().collect();
    sorted.sort_by_key(|array| array.name);
    let mut hash = Xxh3::new();
    hash.update(description.as_bytes());
    for array in sorted {
        hash.update(array.name.as_bytes());
        hash.update(array.dtype.to_string().as_bytes());
        hash.update(bytemuck::cast_slice(array.shape));
        let pieces = exec.map(array.bytes.chunks(PIECE), |piece| Ok(xxh3_64(piece)))?;
        hash.update(bytemuck::cast_slice(&pieces));
    }
    Ok(format!("{:032x}", hash.digest128()))
}

/// Writes a file.
pub fn write(path: &Path, description: &str, arrays: &[Array], exec: &Exec) -> Result<()> {
    let header = HashMap::from([
        (DESCRIPTION.to_owned(), description.to_owned()),
        (CHECKSUM.to_owned(), checksum(description, arrays, exec)?),
    ]);
    let views =
        arrays.iter().map(|a| Ok((a.name, TensorView::new(a.dtype, a.shape.to_vec(), a.bytes)?)));
    let views: Vec<_> = views.collect::<std::result::Result<_, _>>().map_err(convert)?;
    safetensors::serialize_to_file(views, Some(header), path).map_err(convert)
}

/// An open file whose checksum holds.
pub struct Stored {
    map: Arc<Mmap>,
    data_start: usize,
    header: Metadata,
    names: Vec<String>,
}

impl Stored {
    /// Maps and verifies a file.
    pub fn open(path: &Path, exec: &Exec) -> Result<Self> {
        // SAFETY: graphgait replaces files by renaming and never changes one in place. The docs
        // ask the same of other programs while a file is mapped.
        let map = Arc::new(unsafe { Mmap::map(&File::open(path)?)? });
        let (header_size, header) = SafeTensors::read_metadata(&map).map_err(convert)?;
        let stored = Self { map, data_start: 8 + header_size, names: header.offset_keys(), header };
        require!(stored.text(DESCRIPTION).is_some(), "not a graphgait file");
        require!(
            stored.text(CHECKSUM) == Some(&checksum(stored.description(), &stored.arrays(), exec)?),
            "the file is damaged: its checksum does not match"
        );
        Ok(stored)
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.header.metadata().as_ref()?.get(key).map(String::as_str)
    }

    /// The JSON that says what the file holds.
    pub fn description(&self) -> &str {
        self.text(DESCRIPTION).unwrap_or_default()
    }

    /// Every array.
    pub fn arrays(&self) -> Vec<Array<'_>> {
        let found = self.names.iter().filter_map(|name| Some((name, self.header.info(name)?)));
        let data = &self.map[self.data_start..];
        found
            .map(|(name, info)| Array {
                name,
                dtype: info.dtype,
                shape: &info.shape,
                bytes: &data[info.data_offsets.0..info.data_offsets.1],
            })
            .collect()
    }

    /// The named array if it is there, left in the file or copied from it.
    pub fn buffer<T: Pod + Send>(
        &self,
        name: &str,
        dtype: Dtype,
        mapped: bool,
        exec: &Exec,
    ) -> Result<Option<Buffer<T>>> {
        let Some(info) = self.header.info(name) else { return Ok(None) };
        let range = self.data_start + info.data_offsets.0..self.data_start + info.data_offsets.1;
        let bytes = &self.map[range.clone()];
        require!(
            info.dtype == dtype && bytemuck::try_cast_slice::<u8, T>(bytes).is_ok(),
            "the array {name} must hold aligned {dtype} values"
        );
        if mapped {
            return Ok(Some(Buffer::Mapped(self.map.clone(), range, PhantomData)));
        }
        let mut copy: Vec<T> = zeroed(&[bytes.len() / size_of::<T>()], "the stored array")?;
        let parts = bytemuck::cast_slice_mut(&mut copy).chunks_mut(PIECE).zip(bytes.chunks(PIECE));
        exec.for_each(parts, |(to, from): (&mut [u8], _)| {
            to.copy_from_slice(from);
            Ok(())
        })?;
        Ok(Some(Buffer::Owned(copy)))
    }
}
