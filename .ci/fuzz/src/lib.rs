//! Reading any bytes must end in a problem or an error.

use std::sync::Arc;

use bellcone::problem::{Input, Problem};

/// Reads the bytes as a file of this name.
pub fn read(name: &str, bytes: &[u8]) {
    read_through(name, "", &[name], bytes);
}

/// Reads a problem file that names other files. Form feeds divide the bytes among them.
pub fn read_through(name: &str, problem: &str, files: &[&str], bytes: &[u8]) {
    let mut input = Input::text(name, problem);
    for (file, part) in files.iter().zip(bytes.splitn(files.len(), |&byte| byte == b'\x0c')) {
        input.files.insert(file.into(), Arc::new(part.to_vec()));
    }
    Problem::load(&input).ok();
}
