"""What rdd_chunks.py computes, in one process with no engine: rdd_chunks_loop.py COUNT."""

import sys
import zlib

rows = checksum = 0
for _key, value in map(lambda n: (f"user:{n}", f"{n * n:x}" * 4), range(int(sys.argv[1]))):  # noqa: C417
    rows += 1
    checksum = zlib.crc32(value.encode(), checksum)
print(rows, checksum)
