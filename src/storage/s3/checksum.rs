//! The checksums that an upload can carry, as S3 spells them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crc::{CRC_32_ISCSI, CRC_64_NVME, Crc, Table};
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};

static CRC32C: Crc<u32, Table<16>> = Crc::<u32, Table<16>>::new(&CRC_32_ISCSI);
static CRC64NVME: Crc<u64, Table<16>> = Crc::<u64, Table<16>>::new(&CRC_64_NVME);

/// A checksum that the store keeps with the object.
#[derive(Clone, Copy)]
pub struct Checksum {
    pub algorithm: &'static str,
    pub header: &'static str,
    digest: fn(&[u8]) -> Vec<u8>,
}

/// The processor computes it many times faster than a SHA-256.
pub const CRC32: Checksum = Checksum {
    algorithm: "CRC32",
    header: "x-amz-checksum-crc32",
    digest: |bytes| crc32fast::hash(bytes).to_be_bytes().to_vec(),
};

const CHECKSUMS: [Checksum; 5] = [
    CRC32,
    Checksum {
        algorithm: "CRC32C",
        header: "x-amz-checksum-crc32c",
        digest: |bytes| CRC32C.checksum(bytes).to_be_bytes().to_vec(),
    },
    Checksum {
        algorithm: "CRC64NVME",
        header: "x-amz-checksum-crc64nvme",
        digest: |bytes| CRC64NVME.checksum(bytes).to_be_bytes().to_vec(),
    },
    Checksum {
        algorithm: "SHA1",
        header: "x-amz-checksum-sha1",
        digest: |bytes| Sha1::digest(bytes).to_vec(),
    },
    Checksum {
        algorithm: "SHA256",
        header: "x-amz-checksum-sha256",
        digest: |bytes| Sha256::digest(bytes).to_vec(),
    },
];

impl Checksum {
    /// From `fs.s3a.create.checksum.algorithm`, which may be `CRC32_C` as well as `CRC32C`.
    pub fn named(name: Option<&str>) -> Result<Option<Self>> {
        let Some(name) = name.filter(|name| !name.eq_ignore_ascii_case("NONE")) else {
            return Ok(None);
        };
        let algorithm = name.to_uppercase().replace('_', "");
        let known = CHECKSUMS.into_iter().find(|checksum| checksum.algorithm == algorithm);
        let unknown = || Error::unsupported(format!("fs.s3a.create.checksum.algorithm={name}"));
        known.ok_or_else(unknown).map(Some)
    }

    pub fn of(self, bytes: &[u8]) -> String {
        BASE64_STANDARD.encode((self.digest)(bytes))
    }
}

pub fn md5(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(Md5::digest(bytes))
}
