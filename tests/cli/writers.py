"""One table, and the ways in which other programs save it. `python writers.py WRITER FILE` runs one of them.

Each imports its library itself, so that this file needs only the library that is asked for.
"""

import json
import sys
from datetime import datetime, timezone

COLUMNS = {
    "id": [2**63 - 1, 2**53 + 1, 3],
    "embedding": [[0.5, 1e-7], [1.0, 2.0], [-3.0, 4.5]],
    "title": ['a, "b"\nc', "é\\x", None],
    "tags": [["red", "new one"], ["it's", 'a,"b"', "NULL", "c\\d"], []],
    "sizes": [[1, 2], [], [-3]],
    "added": [datetime(2024, 3, 1, 23, 30, tzinfo=timezone.utc), None,
              datetime(2024, 3, 2, 1, 2, 3, 456000, tzinfo=timezone.utc)],
    "stock": [1, None, 3],
    "price": [9.5, 12.0, None],
    "active": [True, False, None],
}
ROWS = json.dumps([dict(zip(COLUMNS, row)) for row in zip(*COLUMNS.values())], default=datetime.isoformat)
SQL_COLUMNS = ("id bigint, embedding float8[], title text, tags text[], sizes bigint[], added timestamptz, "
               "stock bigint, price float8, active boolean")

TYPES = {"active": ["BOOL"], "added": ["TIMESTAMP"], "price": ["DOUBLE"], "sizes": ["INTEGER_LIST"],
         "stock": ["INTEGER"], "tags": ["TEXT_LIST"], "title": ["TEXT"]}
ITEMS = {
    "9223372036854775807": {"vector": [0.5, 1e-7], "metadata": {
        "title": 'a, "b"\nc', "tags": ["red", "new one"], "sizes": [1, 2], "added": "2024-03-01T23:30:00Z",
        "stock": 1, "price": 9.5, "active": True}},
    "9007199254740993": {"vector": [1, 2], "metadata": {
        "title": "é\\x", "tags": ["it's", 'a,"b"', "NULL", "c\\d"], "sizes": [], "price": 12, "active": False}},
    "3": {"vector": [-3, 4.5], "metadata": {
        "tags": [], "sizes": [-3], "added": "2024-03-02T01:02:03.456Z", "stock": 3}},
}


def write_with_pandas(file):
    import pandas
    frame = pandas.DataFrame(COLUMNS)
    if file.endswith(".csv"):
        frame.to_csv(file)
    else:
        frame.to_json(file, orient="records", lines=file.endswith(".jsonl"), date_format="iso")


def write_with_polars(file):
    import polars
    frame = polars.DataFrame(COLUMNS)
    if file.endswith(".csv"):
        # Its CSV writer refuses lists, so they are made JSON text first.
        lists = {name: list(map(json.dumps, COLUMNS[name])) for name in ("embedding", "tags", "sizes")}
        frame = polars.DataFrame(COLUMNS | lists)
    {"csv": frame.write_csv, "jsonl": frame.write_ndjson, "json": frame.write_json}[file.rpartition(".")[2]](file)


def write_with_duckdb(file):
    import duckdb
    duckdb.execute(f"SET TimeZone = 'Asia/Kolkata'; CREATE TABLE items ({SQL_COLUMNS})")
    duckdb.executemany(f"INSERT INTO items VALUES ({', '.join('?' * len(COLUMNS))})",
                       [list(row.values()) for row in json.loads(ROWS)])
    duckdb.execute(f"COPY items TO '{file}'" + (" (ARRAY true)" if file.endswith(".json") else ""))


def write_with_psql(postgres, url, file):
    postgres.sql(url, f"CREATE TABLE items AS SELECT * FROM json_to_recordset($${ROWS}$$) AS row({SQL_COLUMNS})")
    # With a quote and a delimiter that JSON never holds, each row is written as it is.
    postgres.sql(url, f"\\copy items TO '{file}' CSV HEADER" if file.endswith(".csv") else
                 f"\\copy (SELECT row_to_json(items) FROM items) TO '{file}' CSV QUOTE E'\\x01' DELIMITER E'\\x02'")


def assert_imports_as_the_table(server, name, file):
    """Into a new collection, and then into the one that this has made."""
    for _ in range(2):
        server.cli("import", name, file)
        lines = server.cli("export", name, "-").stdout.splitlines()
        items = {item.pop("id"): item for item in map(json.loads, lines)}
        assert items == ITEMS, items
        types = {field["name"]: field["types"] for field in server.cli_json("describe", name)[0]["fields"]}
        assert types == TYPES, types


if __name__ == "__main__":
    {"polars": write_with_polars, "duckdb": write_with_duckdb}[sys.argv[1]](sys.argv[2])
