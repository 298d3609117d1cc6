//! NumPy's `.npy` arrays and `.npz` archives, and the SciPy sparse matrices in them.

use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use sprs::CsMatI;
use zip::ZipArchive;

use super::InputError;
use super::memory::{self, Source};
use crate::linalg::from_raw_rows;

/// The most entries in one array.
pub const ARRAY_LIMIT: usize = 2_000_000_000;
/// The most bytes in a header, as in NumPy, and the most brackets. Its parser takes time exponential in their depth.
const HEADER_LIMITS: (u32, usize) = (10_000, 6);
/// Entries converted at a time.
const CHUNK: usize = 16_384;

/// What an array's entries can be read as, whatever type they were stored in.
pub trait Entry: Copy {
    /// What every entry must be, for messages.
    const KIND: &str;
    /// The nearest entry to `number`.
    fn nearest(number: f64) -> Self;
    /// Whether that is `number` itself.
    fn fits(number: f64) -> bool;
}

impl Entry for f64 {
    const KIND: &str = "a number";
    fn nearest(number: f64) -> Self {
        number
    }
    fn fits(_: f64) -> bool {
        true
    }
}

impl Entry for u32 {
    const KIND: &str = "an index from 0";
    fn nearest(number: f64) -> Self {
        number as Self
    }
    fn fits(number: f64) -> bool {
        f64::from(number as Self) == number
    }
}

fn header(source: &mut impl Read) -> Result<NpyHeader, String> {
    let mut bytes = Vec::new();
    source.take(12).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    let rest = match *bytes.strip_prefix(b"\x93NUMPY").unwrap_or_default() {
        [1, _, low, high, _, _] => u32::from(u16::from_le_bytes([low, high])).saturating_sub(2),
        [_, _, a, b, c, d] => u32::from_le_bytes([a, b, c, d]),
        _ => return Err("it does not begin as an .npy file does".to_owned()),
    };
    source
        .take(rest.min(HEADER_LIMITS.0).into())
        .read_to_end(&mut bytes)
        .map_err(|error| error.to_string())?;
    let brackets = bytes[10..].iter().filter(|byte| b"([{".contains(byte)).count();
    if rest > HEADER_LIMITS.0 || brackets > HEADER_LIMITS.1 {
        return Err("it holds records, not numbers, or its header is damaged".to_owned());
    }
    NpyHeader::from_reader(&bytes[..]).map_err(|error| format!("its header is damaged: {error}"))
}

/// The entries that follow an `.npy` header, in their stored order.
fn entries<T: Entry>(header: &NpyHeader, source: &mut impl Read) -> Result<Vec<T>, String> {
    let count = header.shape().iter().try_fold(1_u64, |count, &length| count.checked_mul(length));
    let count = count
        .filter(|&count| count <= ARRAY_LIMIT as u64)
        .ok_or(format!("it is larger than the limit of {ARRAY_LIMIT} entries"))? as usize;
    let DType::Plain(kind) = header.dtype() else {
        return Err("it holds records, not numbers".to_owned());
    };
    let swap = (kind.endianness() == Endianness::Big) != cfg!(target_endian = "big");
    match (kind.type_char(), kind.size_field()) {
        (TypeChar::Float, 8) => convert(source, count, swap, |stored: f64| stored),
        (TypeChar::Float, 4) => convert::<f32, T>(source, count, swap, f64::from),
        (TypeChar::Int, 8) => convert(source, count, swap, |stored: i64| stored as f64),
        (TypeChar::Int, 4) => convert::<i32, T>(source, count, swap, f64::from),
        (TypeChar::Int, 2) => convert::<i16, T>(source, count, swap, f64::from),
        (TypeChar::Int, 1) => convert::<i8, T>(source, count, swap, f64::from),
        (TypeChar::Uint, 8) => convert(source, count, swap, |stored: u64| stored as f64),
        (TypeChar::Uint, 4) => convert::<u32, T>(source, count, swap, f64::from),
        (TypeChar::Uint, 2) => convert::<u16, T>(source, count, swap, f64::from),
        (TypeChar::Uint | TypeChar::Bool, 1) => convert::<u8, T>(source, count, swap, f64::from),
        (TypeChar::Object, _) => {
            Err("it holds Python objects; save numbers, or a sparse matrix by `save_npz`".to_owned())
        }
        _ => Err(format!("its type `{kind}` is not read; save it as float64, float32 or integers")),
    }
}

fn convert<S: Pod, T: Entry>(
    source: &mut impl Read,
    count: usize,
    swap: bool,
    widen: impl Fn(S) -> f64,
) -> Result<Vec<T>, String> {
    let mut entries = Vec::new();
    entries.try_reserve_exact(count).map_err(|_| format!("its {count} entries do not fit in memory"))?;
    let mut buffer = vec![S::zeroed(); CHUNK.min(count)];
    while entries.len() < count {
        let stored = &mut buffer[..CHUNK.min(count - entries.len())];
        let bytes = bytemuck::cast_slice_mut(stored);
        source.read_exact(bytes).map_err(|error| format!("it is cut short or damaged: {error}"))?;
        if swap {
            bytes.chunks_exact_mut(size_of::<S>()).for_each(<[u8]>::reverse);
        }
        if let Some(place) = stored.iter().position(|&number| !T::fits(widen(number))) {
            return Err(format!(
                "entry {} is {}, not {}",
                entries.len() + place,
                widen(stored[place]),
                T::KIND
            ));
        }
        entries.extend(stored.iter().map(|&number| T::nearest(widen(number))));
    }
    // An archive checks its checksum on reaching the end.
    source.read(&mut [0]).map_err(|error| format!("it is damaged: {error}"))?;
    Ok(entries)
}

/// An array of any shape.
#[derive(Clone, Debug)]
pub struct Array {
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// Whether the first index runs fastest, as in Fortran.
    pub is_by_columns: bool,
    /// The entries.
    pub values: Vec<f64>,
}

impl Array {
    /// Reads an `.npy` file.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let mut file =
            memory::open(path).map_err(|error| InputError::new(path, format!("cannot be read: {error}")))?;
        header(&mut file)
            .and_then(|header| Self::after(&header, &mut file))
            .map_err(|cause| InputError::new(path, cause))
    }

    fn after(header: &NpyHeader, mut source: &mut dyn Read) -> Result<Self, String> {
        let shape = header.shape().iter().map(|&length| length as usize).collect();
        Ok(Self {
            shape,
            is_by_columns: header.order() == Order::Fortran,
            values: entries(header, &mut source)?,
        })
    }
}

/// An open `.npz` file.
pub struct Archive {
    path: PathBuf,
    zip: ZipArchive<Box<dyn Source>>,
}

impl Archive {
    /// Opens a file that `numpy.savez` or `scipy.sparse.save_npz` wrote, compressed or not.
    pub fn open(path: &Path) -> Result<Self, InputError> {
        let file =
            memory::open(path).map_err(|error| InputError::new(path, format!("cannot be read: {error}")))?;
        let zip = ZipArchive::new(file)
            .map_err(|error| InputError::new(path, format!("not an .npz archive: {error}")))?;
        Ok(Self { path: path.to_owned(), zip })
    }

    /// Whether there is an array of this name.
    pub fn has(&self, name: &str) -> bool {
        self.zip.index_for_name(&format!("{name}.npy")).is_some()
    }

    /// An error about this file.
    pub fn error(&self, cause: impl Display) -> InputError {
        InputError::new(&self.path, cause)
    }

    fn read<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(&NpyHeader, &mut dyn Read) -> Result<T, String>,
    ) -> Result<T, InputError> {
        if !self.has(name) {
            return Err(self.error(format!("there is no array `{name}`")));
        }
        let result = self
            .zip
            .by_name(&format!("{name}.npy"))
            .map_err(|error| error.to_string())
            .and_then(|mut source| read(&header(&mut source)?, &mut source));
        result.map_err(|cause| self.error(format!("array `{name}`: {cause}")))
    }

    /// An array of any shape.
    pub fn array(&mut self, name: &str) -> Result<Array, InputError> {
        self.read(name, Array::after)
    }

    /// The names of its arrays.
    pub fn names(&self) -> Vec<String> {
        let names =
            self.zip.file_names().filter_map(|name| Some(name.ok()?.strip_suffix(".npy")?.to_owned()));
        names.collect()
    }

    /// The shape of an array of numbers, and otherwise none.
    pub fn shape(&mut self, name: &str) -> Vec<usize> {
        let shape = self.read(name, |header, _| {
            let is_numeric = matches!(header.dtype(), DType::Plain(kind) if matches!(kind.type_char(), TypeChar::Float | TypeChar::Int | TypeChar::Uint | TypeChar::Bool));
            Ok(header.shape().iter().filter(|_| is_numeric).map(|&length| length as usize).collect())
        });
        shape.unwrap_or_default()
    }

    /// The archive's one array.
    pub fn only_array(&mut self) -> Result<Array, InputError> {
        let names = self.names();
        match names.as_slice() {
            [name] => self.read(name, Array::after),
            _ => Err(self.error(format!(
                "expected one array or a sparse matrix, but there are: {}",
                names.join(", ")
            ))),
        }
    }

    /// An array that is flat, or has a single row or column.
    pub fn vector<T: Entry>(&mut self, name: &str) -> Result<Vec<T>, InputError> {
        self.read(name, |header, mut source| {
            match header.shape().iter().filter(|&&length| length != 1).count() {
                0 | 1 => entries(header, &mut source),
                _ => Err(format!("its shape is {:?}, but it must be a vector", header.shape())),
            }
        })
    }

    /// The sparse matrix, stored by rows (CSR) or by columns (CSC). Repeated entries add up.
    pub fn sparse(&mut self) -> Result<CsMatI<f64, u32>, InputError> {
        if !self.has("indptr") && !self.has("format") {
            return Err(self.error("there is no sparse matrix; it needs the arrays `data`, `indices`, `indptr` and `shape` of a CSR one"));
        }
        let format = if self.has("format") { self.read("format", short_word)? } else { "csr".to_owned() };
        let (outer, inner) = match (format.as_str(), self.vector::<u32>("shape")?.as_slice()) {
            ("csr", &[rows, columns]) => (rows as usize, columns as usize),
            ("csc", &[rows, columns]) => (columns as usize, rows as usize),
            ("csr" | "csc", shape) => {
                return Err(self.error(format!("array `shape` is {shape:?}, but a matrix has two sizes")));
            }
            _ => {
                return Err(
                    self.error(format!("the matrix is in `{format}` format; save it after `.tocsr()`"))
                );
            }
        };
        let offsets: Vec<u32> = self.vector("indptr")?;
        let mut twin = Self::open(&self.path)?;
        let (indices, values) = rayon::join(|| self.vector::<u32>("indices"), || twin.vector::<f64>("data"));
        let (indices, values) = (indices?, values?);
        if offsets.len() != outer + 1
            || offsets[0] != 0
            || !offsets.is_sorted()
            || offsets[outer] as usize != indices.len()
        {
            return Err(self.error(format!(
                "array `indptr` must have {} entries that ascend from 0 to {}",
                outer + 1,
                indices.len()
            )));
        }
        if indices.len() != values.len() {
            return Err(self.error(format!(
                "`indices` has {} entries, but `data` has {}",
                indices.len(),
                values.len()
            )));
        }
        if let Some(index) = indices.iter().max().filter(|&&index| index as usize >= inner) {
            return Err(self.error(format!(
                "array `indices` holds {index}, but `shape` allows only indices below {inner}"
            )));
        }
        if inner > ARRAY_LIMIT {
            return Err(self.error(format!("array `shape` is larger than the limit of {ARRAY_LIMIT}")));
        }
        let matrix = from_raw_rows(inner, offsets, indices, values);
        Ok(if format == "csr" { matrix } else { matrix.transpose_into() })
    }
}

/// The letters of a short array of bytes or of Unicode text.
fn short_word(_: &NpyHeader, source: &mut dyn Read) -> Result<String, String> {
    let mut bytes = Vec::new();
    source.take(64).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    Ok(bytes.into_iter().filter(u8::is_ascii_alphabetic).map(char::from).collect())
}
