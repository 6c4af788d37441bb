//! AES. A result starts with its initialisation vector, and in GCM ends with its tag.

use arrow::array::ArrayRef;
use aws_lc_rs::aead::{self, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::cipher::{
    self, DecryptionContext, EncryptionContext, PaddedBlockDecryptingKey, PaddedBlockEncryptingKey,
    UnboundCipherKey,
};
use aws_lc_rs::error::Unspecified;
use aws_lc_rs::iv::FixedLength;

use crate::error::{Class, Error, Result};
use crate::functions::kernel::rows::Rows;
use crate::functions::kernel::{Args, Run};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{Binary, String as Text};

pub const FUNCTIONS: &[Function] = &[
    ("aes_encrypt", 2..=6, |call| aes(call, 2, encrypt)),
    ("aes_decrypt", 2..=5, |call| aes(call, 1, |args| decrypt(args, false))),
    ("try_aes_decrypt", 2..=5, |call| aes(call, 1, |args| decrypt(args, true))),
];

/// After the mode and the padding come so many optional bytes.
fn aes(call: Call, optional_bytes: usize, run: Run) -> Result<Typed> {
    let defaults = ["GCM", "DEFAULT", "", ""].into_iter().take(2 + optional_bytes);
    let call = call.defaulting(2, defaults.map(|text| Typed::text(text).named(text)));
    call.taking(&[Binary, Binary, Text, Text, Binary])?.partial_kernel(Binary, run)
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Ecb,
    Cbc,
    Gcm,
}

fn fail(condition: &'static str, message: impl std::fmt::Display) -> Error {
    Class::Runtime.error(condition, message)
}

struct Cipher<'a> {
    key: &'a [u8],
    mode: Mode,
    /// Data that the tag covers, and that is not encrypted.
    extra: &'a [u8],
    blocks: &'static cipher::Algorithm,
    sealing: &'static aead::Algorithm,
}

impl<'a> Cipher<'a> {
    fn new((key, mode, padding): (&'a [u8], &str, &str), extra: &'a [u8]) -> Result<Self> {
        let (blocks, sealing) = match key.len() {
            16 => (&cipher::AES_128, &aead::AES_128_GCM),
            24 => (&cipher::AES_192, &aead::AES_192_GCM),
            32 => (&cipher::AES_256, &aead::AES_256_GCM),
            other => {
                let message = format!("An AES key has 16, 24 or 32 bytes, not {other}.");
                return Err(fail("INVALID_PARAMETER_VALUE.AES_KEY_LENGTH", message));
            }
        };
        let modes =
            [("ECB", "PKCS", Mode::Ecb), ("CBC", "PKCS", Mode::Cbc), ("GCM", "NONE", Mode::Gcm)];
        let found = modes.into_iter().find(|(name, own, _)| {
            mode.eq_ignore_ascii_case(name)
                && [own, "DEFAULT"].iter().any(|known| padding.eq_ignore_ascii_case(known))
        });
        // The arguments are not shown, since a key may have been given in the wrong place.
        let message = "AES takes ECB or CBC with the padding PKCS, or GCM with NONE.";
        let (.., mode) = found.ok_or_else(|| fail("UNSUPPORTED_FEATURE.AES_MODE", message))?;
        if mode != Mode::Gcm && !extra.is_empty() {
            return Err(fail(
                "UNSUPPORTED_FEATURE.AES_MODE_AAD",
                "Only GCM takes additional data.",
            ));
        }
        Ok(Self { key, mode, extra, blocks, sealing })
    }

    fn vector_bytes(&self) -> usize {
        match self.mode {
            Mode::Ecb => 0,
            Mode::Cbc => cipher::AES_CBC_IV_LEN,
            Mode::Gcm => aead::NONCE_LEN,
        }
    }

    /// The given one, or else a random one.
    fn vector(&self, given: &[u8]) -> Result<Vec<u8>> {
        let mut vector = vec![0; self.vector_bytes()];
        match given.len() {
            0 => aws_lc_rs::rand::fill(&mut vector).map_err(Error::internal)?,
            _ if self.mode == Mode::Ecb => {
                let message = "ECB takes no initialisation vector.";
                return Err(fail("UNSUPPORTED_FEATURE.AES_MODE_IV", message));
            }
            length if length == vector.len() => vector.copy_from_slice(given),
            length => {
                let message = format!(
                    "The initialisation vector needs {} bytes, not {length}.",
                    vector.len()
                );
                return Err(fail("INVALID_PARAMETER_VALUE.AES_IV_LENGTH", message));
            }
        }
        Ok(vector)
    }

    fn seal(&self, vector: &[u8], text: &mut Vec<u8>) -> Result<(), Unspecified> {
        let key = UnboundCipherKey::new(self.blocks, self.key)?;
        match self.mode {
            Mode::Ecb => PaddedBlockEncryptingKey::ecb_pkcs7(key)?.encrypt(text).map(drop),
            Mode::Cbc => {
                let context = EncryptionContext::Iv128(FixedLength::try_from(vector)?);
                PaddedBlockEncryptingKey::cbc_pkcs7(key)?.less_safe_encrypt(text, context).map(drop)
            }
            Mode::Gcm => LessSafeKey::new(UnboundKey::new(self.sealing, self.key)?)
                .seal_in_place_append_tag(
                    Nonce::try_assume_unique_for_key(vector)?,
                    Aad::from(self.extra),
                    text,
                ),
        }
    }

    fn open(&self, sealed: &[u8], out: &mut Vec<u8>) -> Result<(), Unspecified> {
        let (vector, text) = sealed.split_at_checked(self.vector_bytes()).ok_or(Unspecified)?;
        let (key, mut text) = (UnboundCipherKey::new(self.blocks, self.key)?, text.to_vec());
        let plain = match self.mode {
            _ if text.is_empty() && self.mode != Mode::Gcm => &mut [],
            Mode::Ecb => PaddedBlockDecryptingKey::ecb_pkcs7(key)?
                .decrypt(&mut text, DecryptionContext::None)?,
            Mode::Cbc => {
                let context = DecryptionContext::Iv128(FixedLength::try_from(vector)?);
                PaddedBlockDecryptingKey::cbc_pkcs7(key)?.decrypt(&mut text, context)?
            }
            Mode::Gcm => LessSafeKey::new(UnboundKey::new(self.sealing, self.key)?).open_in_place(
                Nonce::try_assume_unique_for_key(vector)?,
                Aad::from(self.extra),
                &mut text,
            )?,
        };
        out.extend_from_slice(plain);
        Ok(())
    }
}

/// The input, the key, the mode and the padding.
type Common<'a> = (&'a [u8], &'a [u8], &'a str, &'a str);

fn encrypt(args: &Args) -> Result<ArrayRef> {
    let rows = Rows::of(args)?;
    let (mut inputs, bytes) = (rows.iter::<Common>(), rows.readers::<&[u8]>(4));
    rows.write_numbered(|row, out| {
        let (Some((input, key, mode, padding)), Some(vector), Some(extra)) =
            (inputs.next().flatten(), bytes[0](row), bytes[1](row))
        else {
            return Ok(false);
        };
        let cipher = Cipher::new((key, mode, padding), extra)?;
        let (vector, mut text) = (cipher.vector(vector)?, input.to_vec());
        cipher.seal(&vector, &mut text).map_err(Error::internal)?;
        out.extend(vector.into_iter().chain(text));
        Ok(true)
    })
}

fn decrypt(args: &Args, gives_null: bool) -> Result<ArrayRef> {
    let rows = Rows::of(args)?;
    let (mut inputs, bytes) = (rows.iter::<Common>(), rows.readers::<&[u8]>(4));
    rows.write_numbered(|row, out| {
        let (Some((input, key, mode, padding)), Some(extra)) =
            (inputs.next().flatten(), bytes[0](row))
        else {
            return Ok(false);
        };
        let opened = Cipher::new((key, mode, padding), extra).and_then(|cipher| {
            let message = "A value cannot be decrypted with this key, mode and additional data.";
            cipher
                .open(input, out)
                .map_err(|_| fail("INVALID_PARAMETER_VALUE.AES_CRYPTO_ERROR", message))
        });
        if gives_null { Ok(opened.is_ok()) } else { opened.map(|()| true) }
    })
}
