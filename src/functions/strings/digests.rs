//! Checksums and cryptographic digests.

use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::codecs::push_hex;
use crate::error::{Class, Result};
use crate::functions::kernel::rows::Rows;
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{Binary, Integer, Long, String};

pub const FUNCTIONS: &[Function] = &[
    ("crc32", 1..=1, |call| {
        call.taking(&[Binary])?.total_kernel(Long, |args| {
            Rows::of(args)?.map(|bytes: &[u8]| i64::from(crc32fast::hash(bytes)))
        })
    }),
    ("md5", 1..=1, digest::<Md5>),
    ("sha", 1..=1, digest::<Sha1>),
    ("sha1", 1..=1, digest::<Sha1>),
    ("sha2", 2..=2, sha2),
    ("hmac", 2..=3, hmac),
];

fn push_digest<D: Digest>(bytes: &[u8], out: &mut Vec<u8>) {
    push_hex(out, &D::digest(bytes), b"0123456789abcdef");
}

fn digest<D: Digest>(call: Call) -> Result<Typed> {
    call.taking(&[Binary])?.total_kernel(String, |args| Rows::of(args)?.write(push_digest::<D>))
}

fn sha2(call: Call) -> Result<Typed> {
    call.taking(&[Binary, Integer])?.partial_kernel(String, |args| {
        Rows::of(args)?.try_write(|(bytes, bits): (&[u8], i32), out| {
            match bits {
                224 => push_digest::<Sha224>(bytes, out),
                0 | 256 => push_digest::<Sha256>(bytes, out),
                384 => push_digest::<Sha384>(bytes, out),
                512 => push_digest::<Sha512>(bytes, out),
                _ => return Ok(false),
            }
            Ok(true)
        })
    })
}

fn hmac(call: Call) -> Result<Typed> {
    let call = call.defaulting(2, [Typed::text("SHA-256")]).taking(&[Binary, Binary, String])?;
    call.partial_kernel(Binary, |args| {
        Rows::of(args)?.try_write(|(key, message, algorithm): (&[u8], &[u8], &str), out| {
            let push = match algorithm.to_ascii_uppercase().as_str() {
                "MD5" => push_hmac::<Md5, 64>,
                "SHA-1" | "SHA1" => push_hmac::<Sha1, 64>,
                "SHA-224" | "SHA224" => push_hmac::<Sha224, 64>,
                "SHA-256" | "SHA256" => push_hmac::<Sha256, 64>,
                "SHA-384" | "SHA384" => push_hmac::<Sha384, 128>,
                "SHA-512" | "SHA512" => push_hmac::<Sha512, 128>,
                _ => {
                    let message = format!(
                        "`hmac` takes MD5, SHA-1, SHA-224, SHA-256, SHA-384 or SHA-512, \
                         not '{algorithm}'."
                    );
                    return Err(
                        Class::Runtime.error("INVALID_PARAMETER_VALUE.HMAC_ALGORITHM", message)
                    );
                }
            };
            push(out, key, message);
            Ok(true)
        })
    })
}

/// RFC 2104, for a digest that works in blocks of `BLOCK` bytes.
fn push_hmac<D: Digest, const BLOCK: usize>(out: &mut Vec<u8>, key: &[u8], message: &[u8]) {
    let shortened = (key.len() > BLOCK).then(|| D::digest(key));
    let key = shortened.as_deref().unwrap_or(key);
    let mut block = [0; BLOCK];
    block[..key.len()].copy_from_slice(key);
    let round = |pad: u8, bytes: &[u8]| {
        D::new().chain_update(block.map(|byte| byte ^ pad)).chain_update(bytes).finalize()
    };
    out.extend_from_slice(&round(0x5c, &round(0x36, message)));
}
