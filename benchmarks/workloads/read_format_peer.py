"""read_format.py on another reader of each format. Each imports only its own library."""

import sys
from pathlib import Path

format, folder = sys.argv[1:]
files = sorted(Path(folder).glob("part-*"))
if format == "avro":
    import polars

    rows = polars.concat(map(polars.read_avro, files))
    print(*rows.select(polars.sum("id"), polars.max("price", "word", "url")).row(0))
elif format == "orc":
    from pyarrow import compute, dataset

    table = dataset.dataset(files, format="orc").to_table()
    print(compute.sum(table["id"]), *(compute.max(table[name]) for name in table.column_names[1:]))
else:
    from lxml import etree

    total, price, word, url = 0, 0.0, "", ""
    for file in files:
        for _, row in etree.iterparse(file, tag="r"):
            total, price = total + int(row[0].text), max(price, float(row[1].text))
            word, url = max(word, row[2].text), max(url, row[3].text)
            row.clear()
    print(total, price, word, url)
