"""Certificates of the kinds that databases have, which `trustme` is too modern to make."""

import dataclasses
import datetime
import ssl

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

VERSION_3 = bytes.fromhex("a003020102")
ECDSA_WITH_SHA256 = bytes.fromhex("300a06082a8648ce3d040302")


@dataclasses.dataclass
class Issued:
    name: x509.Name
    key: ec.EllipticCurvePrivateKey
    der: bytes

    @property
    def pem(self):
        return ssl.DER_cert_to_PEM_cert(self.der)

    def key_bytes(self, encoding="PEM", password=None):
        encryption = serialization.NoEncryption()
        if password:
            encryption = serialization.BestAvailableEncryption(password.encode())
        form = getattr(serialization.Encoding, encoding)
        return self.key.private_bytes(form, serialization.PrivateFormat.PKCS8, encryption)


def _tagged(tag, content):
    size = len(content)
    length = size.to_bytes((size.bit_length() + 7) // 8, "big")
    return bytes([tag]) + (length if size < 128 else bytes([128 + len(length)]) + length) + content


def _as_version_1(certificate, signer):
    fields = _tagged(0x30, certificate.tbs_certificate_bytes.split(VERSION_3, 1)[1])
    signature = signer.sign(fields, ec.ECDSA(hashes.SHA256()))
    return _tagged(0x30, fields + ECDSA_WITH_SHA256 + _tagged(0x03, b"\0" + signature))


def issue(common_name, by=None, *, names=(), version=3, days=1, digest=hashes.SHA256):
    """Without `by`, it is an authority that signs itself."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])
    issuer, signer = (by.name, by.key) if by else (name, key)
    end = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(days)
    start = end - datetime.timedelta(9)
    builder = x509.CertificateBuilder(
        issuer, name, key.public_key(), x509.random_serial_number(), start, end
    )
    if version == 3:
        builder = builder.add_extension(x509.BasicConstraints(by is None, None), critical=True)
    if names:
        alternatives = x509.SubjectAlternativeName([x509.DNSName(each) for each in names])
        builder = builder.add_extension(alternatives, critical=False)
    certificate = builder.sign(signer, digest())
    if version == 1:
        return Issued(name, key, _as_version_1(certificate, signer))
    return Issued(name, key, certificate.public_bytes(serialization.Encoding.DER))
