//! The certificate authorities to trust, from files, from text, or from a directory.

use std::path::{Path, PathBuf};
use std::{fs, io};

use openssl::x509::{X509, X509Crl};

use super::keystore::read_certificates;
use super::tls::{Identity, Tls};
use crate::config::error::Error;
use crate::config::secret::{Secret, SecretError};

impl Tls {
    /// The authorities to trust, or `None` for the system's.
    pub fn authorities(&self) -> Result<Option<Vec<X509>>, Error> {
        (!self.ca.is_empty()).then(|| read_authorities(&self.ca, self.ca_password.as_ref())).transpose()
    }

    /// OpenSSL reads this file itself when connecting, but its error for a wrong file is unclear.
    pub fn check_revocation_list(&self) -> Result<(), Error> {
        let Some(file) = self.crl.clone().map(Secret::File) else { return Ok(()) };
        let list = X509Crl::from_pem(&file.expose_bytes()?);
        list.map(drop).map_err(|_| file.error("there is no PEM revocation list in it"))
    }

    /// Every file and value that a handshake depends on. A directory counts as the files that it holds now.
    pub fn sources(&self) -> Vec<Secret> {
        let identity =
            self.identity.iter().flat_map(|Identity { cert, key, store_password, key_password }| {
                [cert.as_ref(), Some(key), store_password.as_ref(), key_password.as_ref()]
            });
        let others = self.ca_password.iter().chain(identity.flatten()).cloned();
        self.ca.iter().flat_map(files_of).chain(others).chain(self.crl.clone().map(Secret::File)).collect()
    }
}

/// The certificates in all of `sources`, each of which must hold at least one.
pub fn read_authorities(sources: &[Secret], password: Option<&Secret>) -> Result<Vec<X509>, Error> {
    let mut authorities = Vec::new();
    for source in sources {
        authorities.extend(match directory(source) {
            Some(path) => read_directory(path, password)?,
            None => read_certificates(source, password)?,
        });
    }
    Ok(authorities)
}

/// What is read for `source`: the files in it if it is a directory, and otherwise itself.
fn files_of(source: &Secret) -> Vec<Secret> {
    match directory(source) {
        Some(path) => list(path).unwrap_or_default().into_iter().map(Secret::File).collect(),
        None => vec![source.clone()],
    }
}

fn directory(source: &Secret) -> Option<&Path> {
    match source {
        Secret::File(path) if path.is_dir() => Some(path),
        _ => None,
    }
}

/// Files without a certificate are skipped, since a mounted Secret also holds keys and passwords.
fn read_directory(path: &Path, password: Option<&Secret>) -> Result<Vec<X509>, Error> {
    let files = list(path).map_err(|cause| SecretError::Unreadable { path: path.to_owned(), cause })?;
    let (mut authorities, mut first_problem) = (Vec::new(), None);
    for file in files {
        match read_certificates(&Secret::File(file), password) {
            Ok(certificates) => authorities.extend(certificates),
            Err(problem) => first_problem = first_problem.or(Some(problem)),
        }
    }
    if authorities.is_empty() {
        let example = first_problem.map(|problem| format!(" ({problem})")).unwrap_or_default();
        let problem = format!("no file in this directory holds a certificate{example}");
        return Err(Error::new(problem).at(path.display()));
    }
    Ok(authorities)
}

/// The directory's files, through links. Hidden ones are left out: Kubernetes keeps old versions under such names.
fn list(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") && entry.path().is_file() {
            files.push(entry.path());
        }
    }
    // In a directory prepared with `openssl rehash`, librdkafka trusts only the files with hashed names.
    if files.iter().any(|file| has_hashed_name(file)) {
        files.retain(|file| has_hashed_name(file));
    }
    files.sort();
    Ok(files)
}

/// Such as `9d66eef0.0`.
fn has_hashed_name(file: &Path) -> bool {
    let parts = file.file_name().and_then(|name| name.to_str()?.split_once('.'));
    parts.is_some_and(|(hash, number)| {
        hash.len() == 8 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()) && number.parse::<u32>().is_ok()
    })
}
