"""AES."""

from pyspark.sql import functions as F
from run import condition, probe

KEYS = ["k" * 16, "k" * 24, "k" * 32, None]
IV = "X'000102030405060708090A0B0C0D0E0F'"


def case_fixed_results(spark):
    return probe(
        spark,
        "k string",
        KEYS,
        "aes_encrypt('text', k, 'ECB')",
        "aes_encrypt('', k, 'ecb', 'pkcs')",
        f"aes_encrypt('sixteen letters.', k, 'CBC', 'DEFAULT', {IV})",
        "aes_encrypt('text', k, 'GCM', 'NONE', X'000102030405060708090A0B', 'more')",
    )


def case_round_trips(spark):
    return probe(
        spark,
        "k string",
        KEYS,
        F.aes_decrypt(F.aes_encrypt(F.lit("text"), "k"), "k"),
        "aes_decrypt(aes_encrypt('text', k, 'CBC'), k, 'CBC')",
        "aes_decrypt(aes_encrypt('text', k, 'GCM', 'DEFAULT', '', 'a'), k, 'GCM', 'DEFAULT', 'a')",
        "try_aes_decrypt(aes_encrypt('text', k), 'another key here')",
        "try_aes_decrypt('short', k, 'CBC')",
    )


def case_errors(spark):
    calls = [
        "aes_encrypt('a', 'short')",
        "aes_encrypt('a', k, 'CTR')",
        "aes_encrypt('a', k, 'GCM', 'PKCS')",
        "aes_encrypt('a', k, 'CBC', 'PKCS', X'00')",
        f"aes_encrypt('a', k, 'ECB', 'PKCS', {IV})",
        "aes_encrypt('a', k, 'CBC', 'PKCS', '', 'more')",
        "aes_decrypt(aes_encrypt('a', k), 'another key here')",
    ]
    return [condition(probe(spark, "k string", KEYS[:1], call).collect) for call in calls]
