//! Java's own keystore formats, which OpenSSL does not know. JKS and JCEKS differ only in how keys are encrypted.
//!
//! A file is a header, its entries, and a SHA-1 digest keyed with the store's password. Every length in it
//! is checked against the bytes that are there.
//!
//! The `jks` crate (0.3.3) is not used, because it fails on stores that keytool writes: it refuses JCEKS, a password
//! that is not ASCII, and a truststore that is opened without its password. It also allocates whatever a length field
//! asks for, so that one damaged byte can abort the process.

use bytes::Buf;
use openssl::error::ErrorStack;
use openssl::hash::{Hasher, MessageDigest};
use openssl::sha::Sha1;
use openssl::symm::{self, Cipher};

const MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
const JCEKS_MAGIC: [u8; 4] = [0xce; 4];
/// The object identifier of PBEWithMD5AndTripleDES, 1.3.6.1.4.1.42.2.19.1.
const JCEKS_ALGORITHM: [u8; 9] = [0x2b, 6, 1, 4, 1, 42, 2, 19, 1];
/// Java's own limit. It also bounds the time that a damaged file can cost.
const MAX_ITERATIONS: u64 = 5_000_000;

const DIGEST_BYTES: usize = 20;
/// Java mixes this phrase into the digest.
const DIGEST_PHRASE: &[u8] = b"Mighty Aphrodite";
const DAMAGED: &str = "this JKS file is damaged or cut short";
const WRONG_KEY_PASSWORD: &str = "the key password does not decrypt the key in this JKS file";
/// A secret key entry is a serialized Java object without a length field, so it cannot be skipped.
const HAS_SECRET_KEY: &str = "this JCEKS file holds a secret key, which cannot be read past; copy the entry \
    that Kafka needs with `keytool -importkeystore -srcstoretype JCEKS -srcalias NAME`";

/// A private key with its chain, or one trusted certificate. Certificates are DER.
pub(super) struct Entry<'a> {
    pub(super) encrypted_key: Option<&'a [u8]>,
    pub(super) chain: Vec<&'a [u8]>,
}

pub(super) fn is_store(file: &[u8]) -> bool {
    file.starts_with(&MAGIC) || file.starts_with(&JCEKS_MAGIC)
}

/// Lists a store's entries. As in Java, certificates can be read without the password, and whatever follows the
/// digest is ignored.
pub(super) fn entries<'a>(file: &'a [u8], password: Option<&str>) -> Result<Vec<Entry<'a>>, &'static str> {
    let mut rest = file.get(MAGIC.len()..).ok_or(DAMAGED)?;
    let version = rest.try_get_u32().map_err(|_| DAMAGED)?;
    let mut entries = Vec::new();
    for _ in 0..rest.try_get_u32().map_err(|_| DAMAGED)? {
        if rest.starts_with(&3u32.to_be_bytes()) {
            return Err(HAS_SECRET_KEY);
        }
        entries.push(read_entry(&mut rest, version).ok_or(DAMAGED)?);
    }
    let content = &file[..file.len() - rest.len()];
    let digest = rest.first_chunk::<DIGEST_BYTES>().ok_or(DAMAGED)?;
    if password.is_some_and(|password| keyed_digest(password, &[DIGEST_PHRASE, content]) != *digest) {
        return Err("the password does not open this JKS file");
    }
    Ok(entries)
}

fn read_entry<'a>(input: &mut &'a [u8], version: u32) -> Option<Entry<'a>> {
    let tag = input.try_get_u32().ok()?;
    let _alias = short_field(input)?;
    let _created = input.try_get_u64().ok()?;
    let (encrypted_key, chain_length) = match tag {
        1 => (Some(long_field(input)?), input.try_get_u32().ok()?),
        2 => (None, 1),
        _ => return None,
    };
    let mut chain = Vec::new();
    for _ in 0..chain_length {
        if version >= 2 {
            let _certificate_type = short_field(input)?;
        }
        chain.push(long_field(input)?);
    }
    Some(Entry { encrypted_key, chain })
}

/// Decrypts an EncryptedPrivateKeyInfo (RFC 5208, section 6) to PKCS#8.
pub(super) fn decrypt_key(mut encrypted_key: &[u8], password: &str) -> Result<Vec<u8>, &'static str> {
    let mut members = der_value(&mut encrypted_key).ok_or(DAMAGED)?;
    let (mut algorithm, encrypted) = der_value(&mut members).zip(der_value(&mut members)).ok_or(DAMAGED)?;
    if der_value(&mut algorithm).ok_or(DAMAGED)? != JCEKS_ALGORITHM {
        return decrypt_jks(encrypted, password);
    }
    let (salt, iterations) = jceks_parameters(algorithm).ok_or(DAMAGED)?;
    decrypt_jceks(encrypted, salt, iterations, password).map_err(|_| WRONG_KEY_PASSWORD)
}

/// The key is stored as a salt, the key XORed with a chain of digests, and a check digest.
fn decrypt_jks(encrypted: &[u8], password: &str) -> Result<Vec<u8>, &'static str> {
    let (salt, rest) = encrypted.split_first_chunk::<DIGEST_BYTES>().ok_or(DAMAGED)?;
    let (ciphertext, check) = rest.split_last_chunk::<DIGEST_BYTES>().ok_or(DAMAGED)?;
    let keystream =
        std::iter::successors(Some(*salt), |block| Some(keyed_digest(password, &[block]))).skip(1);
    let key: Vec<u8> = ciphertext.iter().zip(keystream.flatten()).map(|(byte, mask)| byte ^ mask).collect();
    if keyed_digest(password, &[&key]) != *check {
        return Err(WRONG_KEY_PASSWORD);
    }
    Ok(key)
}

fn jceks_parameters(mut der: &[u8]) -> Option<(&[u8; 8], u64)> {
    let mut parameters = der_value(&mut der)?;
    let salt = der_value(&mut parameters)?.try_into().ok()?;
    let mut number = der_value(&mut parameters).filter(|bytes| bytes.len() <= 4)?;
    let iterations = number.try_get_uint(number.len()).ok()?;
    (1..=MAX_ITERATIONS).contains(&iterations).then_some((salt, iterations))
}

/// Each half of the salt is hashed with the password `iterations` times. The two digests make a 3DES key and its IV.
fn decrypt_jceks(
    encrypted: &[u8],
    salt: &[u8; 8],
    iterations: u64,
    password: &str,
) -> Result<Vec<u8>, ErrorStack> {
    let mut hasher = Hasher::new(MessageDigest::md5())?;
    let mut derived = Vec::new();
    for half in salt.chunks(4) {
        let mut digest = half.to_vec();
        for _ in 0..iterations {
            hasher.update(&digest)?;
            hasher.update(password.as_bytes())?;
            digest = hasher.finish()?.to_vec();
        }
        derived.extend(digest);
    }
    let (key, iv) = derived.split_at(24);
    symm::decrypt(Cipher::des_ede3_cbc(), key, Some(iv), encrypted)
}

fn der_value<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let _tag = input.try_get_u8().ok()?;
    let length = match input.try_get_u8().ok()? {
        short @ ..=0x7f => short.into(),
        0x81 => input.try_get_u8().ok()?.into(),
        0x82 => input.try_get_u16().ok()?,
        _ => return None,
    };
    input.split_off(..usize::from(length))
}

fn short_field<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = input.try_get_u16().ok()?;
    input.split_off(..usize::from(length))
}

fn long_field<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = input.try_get_u32().ok()?;
    input.split_off(..usize::try_from(length).ok()?)
}

fn keyed_digest(password: &str, parts: &[&[u8]]) -> [u8; DIGEST_BYTES] {
    let mut hasher = Sha1::new();
    password.encode_utf16().for_each(|unit| hasher.update(&unit.to_be_bytes()));
    parts.iter().for_each(|part| hasher.update(part));
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_damage_causes_a_panic_or_passes_for_a_whole_file() {
        let key_entry =
            [&[0, 0, 0, 1, 0, 1, b'k'][..], &[0; 8], &[0, 0, 0, 4, 0x30, 2, 5, 0], &[0, 0, 0, 1], &[0; 6]];
        let content = [&MAGIC[..], &[0, 0, 0, 2, 0, 0, 0, 1], &key_entry.concat()].concat();
        let whole = [&content[..], &keyed_digest("pw", &[DIGEST_PHRASE, &content])].concat();
        assert_eq!(entries(&whole, Some("pw")).unwrap().len(), 1);

        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5_000 {
            let mut file = whole.clone();
            file[random.usize(..whole.len())] ^= random.u8(1..);
            file.truncate(if random.bool() { whole.len() } else { random.usize(..whole.len()) });
            assert!(entries(&file, Some("pw")).is_err());
            for encrypted_key in entries(&file, None).iter().flatten().filter_map(|entry| entry.encrypted_key)
            {
                assert!(decrypt_key(encrypted_key, "pw").is_err());
            }
        }
    }
}
