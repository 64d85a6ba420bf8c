import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.postgres import PASSWORD
from twintrack.errors import ConfigError
from twintrack.store.errors import QueryError, StoreUnavailableError
from twintrack.store.sql_tools import LONGEST_RESULT, MOST_ROWS, sql_tools

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
ORDERS = [(1, "tea"), (2, "café; 100% DROP")]

only_sqlite = pytest.mark.parametrize("url", ["sqlite"], indirect=True)
only_postgres = pytest.mark.parametrize("url", ["postgres"], indirect=True)


@pytest.fixture
def reader(url, sql):
    """The database's URL, for PostgreSQL with a role of this test's own that can read whatever is created."""
    if url.startswith("sqlite"):
        return url
    name = role_in(url)
    sql(f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {name}")
    sql(f"ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO {name}")
    return url.replace("admin:", f"{name}:")


def role_in(url):
    return f"{url.rpartition('/')[2]}_reader"


@pytest.fixture
def tools(url, reader, sql):
    sql("CREATE TABLE orders (id INTEGER PRIMARY KEY, item TEXT NOT NULL)")
    sql('CREATE TABLE "Order Lines" (order_id INTEGER REFERENCES orders (id), price NUMERIC(6, 2))')
    sql(f"INSERT INTO orders VALUES {ORDERS[0]}, {ORDERS[1]}".replace("%", "%" if "sqlite:" in url else "%%"))
    return {tool.__name__: tool for tool in sql_tools(reader)}


@pytest.fixture
def query(tools):
    return tools["sql_db_query"]


@pytest.fixture
def open_folder():
    """One that the database's server may write to, so that only a guard keeps it empty."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        yield Path(folder)


def refused(query, *statements):
    for statement in statements:
        with pytest.raises(QueryError) as raised:
            query(statement)
        assert "\n" not in str(raised.value)


def test_tables_are_listed_and_described(tools):
    listed = tools["sql_db_list_tables"]()
    assert listed.replace('"', "") == "Order Lines, orders"
    schema = tools["sql_db_schema"](listed)
    assert schema == tools["sql_db_schema"]("order lines, `ORDERS`")
    assert "item text not null" in schema.lower()
    assert "references orders" in schema.lower()
    with pytest.raises(QueryError, match=r"no table named 'order'.*orders"):
        tools["sql_db_schema"]("order")


def test_rows_come_as_json(query):
    assert query("SELECT COUNT(*) FROM orders;") == "[[2]]"
    assert query("-- Why not.\nSELECT item, NULL, 1.5 FROM orders WHERE item LIKE '%; 100% DROP'") == (
        '[["café; 100% DROP", null, 1.5]]'
    )
    assert query("SELECT * FROM orders WHERE id = 9") == "[]"


def test_an_error_names_what_is_wrong(query):
    with pytest.raises(QueryError, match="itme"):
        query("SELECT itme FROM orders")
    refused(query, "", "-- nothing", "SELEC 1", "SELECT ?", "SELECT 1\x00", "SELECT '\ud800'")


def test_a_long_result_says_that_it_is_shortened(query):
    rows, _, note = query(f"{ENDLESS} SELECT i FROM n").partition(" (")
    assert (len(json.loads(rows)), note.split()[0]) == (MOST_ROWS, "shortened")
    assert "shortened" not in query(f"{ENDLESS} SELECT i FROM n LIMIT {MOST_ROWS}")
    long = f"'{'x' * 900}'"
    for wide in (f"{ENDLESS} SELECT {long} FROM n", f"SELECT {', '.join([long] * 9)}", f"SELECT {long} || {long}"):
        assert "shortened" in query(wide)
        assert len(query(wide)) < LONGEST_RESULT + 100


def test_an_endless_query_is_stopped(tools, reader):
    *_, query = sql_tools(reader, timeout=0.5)
    with pytest.raises(QueryError, match=r"stopped after 0\.5 seconds"):
        query(f"{ENDLESS} SELECT count(*) FROM n")
    assert query("SELECT 1") == "[[1]]"


def test_nothing_can_be_written(query, sql):
    refused(
        query,
        "INSERT INTO orders VALUES (3, 'x') RETURNING id",
        "UPDATE orders SET item = 'x'",
        "WITH a AS (SELECT 1) DELETE FROM orders",
        "DROP TABLE orders",
        "CREATE TABLE more (id INTEGER)",
        "CREATE TEMP TABLE more (id INTEGER)",
        "SELECT 1; SELECT 2",
        "SELECT 1; COMMIT; DELETE FROM orders",
        "COMMIT",
        "VACUUM",
    )
    assert sql("SELECT * FROM orders ORDER BY id") == ORDERS


@only_sqlite
def test_sqlites_side_doors_are_shut(query, open_folder, tmp_path):
    before = (tmp_path / "test.db").read_bytes()
    refused(
        query,
        f"ATTACH '{open_folder}/attached.db' AS other",
        f"VACUUM INTO '{open_folder}/copy.db'",
        "PRAGMA query_only = OFF",
        "PRAGMA user_version = 7",
        "PRAGMA journal_mode = WAL",
        "PRAGMA hard_heap_limit = 1",
        "SELECT zeroblob(500000000)",
    )
    assert (list(open_folder.iterdir()), (tmp_path / "test.db").read_bytes()) == ([], before)


@only_sqlite
def test_sqlites_reading_features_work(query, sql):
    sql("CREATE VIRTUAL TABLE notes USING fts5(body)")
    sql("INSERT INTO notes VALUES ('green tea')")
    assert query("SELECT body FROM notes WHERE notes MATCH 'tea'") == '[["green tea"]]'
    assert query("SELECT value FROM json_each('[4]')") == "[[4]]"
    assert [row[1] for row in json.loads(query("PRAGMA table_info(orders)"))] == ["id", "item"]
    assert query("SELECT x'0001', 1e999, CAST(x'ff' AS TEXT)") == '[["<2 bytes>", "inf", "\ufffd"]]'


@only_postgres
def test_postgresqls_side_doors_are_shut(query, sql, open_folder):
    sql("CREATE SEQUENCE numbers")
    (open_folder / "note").write_text("private")
    query("SELECT set_config('default_transaction_read_only', 'off', false)")
    refused(
        query,
        "SET TRANSACTION READ WRITE",
        "SELECT set_config('transaction_read_only', 'off', true)",
        "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
        "SELECT * INTO more FROM orders",
        "SELECT * FROM orders FOR UPDATE",
        "SELECT nextval('numbers')",
        "DO $$ BEGIN DELETE FROM orders; END $$",
        f"COPY orders TO '{open_folder}/copy'",
        f"SELECT pg_read_file('{open_folder}/note')",
        f"SELECT lo_export(lo_from_bytea(0, 'x'), '{open_folder}/copy')",
    )
    assert sql("SELECT * FROM orders ORDER BY id") == ORDERS
    assert [file.name for file in open_folder.iterdir()] == ["note"]


@only_postgres
def test_a_query_cannot_lift_its_own_timeout(tools, reader):
    *_, query = sql_tools(reader, timeout=0.5)
    with pytest.raises(QueryError, match="stopped"):
        query("SELECT set_config('statement_timeout', '0', true), pg_sleep(20)")


@only_postgres
def test_postgresqls_types_and_schemas_are_read(tools, query, sql, url):
    sql(f"CREATE SCHEMA {role_in(url)}; CREATE TABLE {role_in(url)}.own ()")
    sql("CREATE SCHEMA sales; CREATE TABLE sales.leads (id int)")
    assert tools["sql_db_list_tables"]() == '"Order Lines", orders, own, sales.leads'
    assert tools["sql_db_schema"]("sales.leads") == "CREATE TABLE sales.leads (id integer)"
    assert query("SELECT 12.50, 3::numeric, 0.12345678901234567891, DATE '2026-01-02', ARRAY[1], '{}'::jsonb") == (
        '[[12.5, 3, "0.12345678901234567891", "2026-01-02", [1], {}]]'
    )


@only_postgres
def test_a_plain_role_sees_only_its_own_tables(tools, url, sql):
    sql(f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}'; GRANT SELECT ON orders TO reader")
    list_tables, _, query = sql_tools(url.replace("admin:", "reader:"))
    assert (list_tables(), query("SELECT count(*) FROM orders")) == ("orders", "[[2]]")
    refused(query, 'SELECT * FROM "Order Lines"')


@only_postgres
@pytest.mark.parametrize(
    "grant",
    [
        "ALTER ROLE {} SUPERUSER",
        "ALTER ROLE {} CREATEROLE",
        "GRANT admin TO {}",
        "GRANT pg_signal_backend TO {}",
        "GRANT pg_read_server_files TO {}",
        "GRANT UPDATE (item) ON orders TO {}",
        "GRANT DELETE ON orders TO PUBLIC",
        "GRANT EXECUTE ON FUNCTION pg_read_file(text) TO {}",
        "CREATE SCHEMA its_own AUTHORIZATION {}",
    ],
)
def test_a_role_that_can_do_more_than_read_is_refused(query, reader, url, sql, grant):
    sql(grant.format(role_in(url)))
    for attempt in (lambda: sql_tools(reader), lambda: query("SELECT 1")):
        with pytest.raises(ConfigError, match=r"CREATE ROLE asker[^$]*GRANT SELECT"):
            attempt()


@only_postgres
def test_the_lines_in_the_refusal_create_a_role_that_is_taken(tools, url, sql):
    with pytest.raises(ConfigError, match="is a superuser") as raised:
        sql_tools(url)
    sql(str(raised.value).partition("\n")[2].replace("...", PASSWORD))
    assert sql_tools(url.replace("admin:", "asker:"))[2]("SELECT count(*) FROM orders") == "[[2]]"


def test_a_wrong_password_is_an_error_at_once(postgres):
    with pytest.raises(StoreUnavailableError, match="authentication failed") as raised:
        sql_tools(postgres.url().replace(PASSWORD, "hunter2"))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("scheme", ["", "sqlite:///"])
def test_a_missing_file_is_an_error_and_no_new_file(tmp_path, scheme):
    with pytest.raises(ConfigError, match="no SQLite file"):
        sql_tools(f"{scheme}{tmp_path}/missing.db")
    assert list(tmp_path.iterdir()) == []


def test_a_bare_path_is_a_sqlite_file(tmp_path):
    with closing(sqlite3.connect(tmp_path / "50% off? #1.db")) as connection:
        connection.execute("CREATE TABLE deals (id)")
    assert sql_tools(f"{tmp_path}/50% off? #1.db")[0]() == "deals"


def test_a_file_that_is_no_database_is_an_error_at_once(tmp_path):
    (tmp_path / "orders.csv").write_text("id,item\n" * 50)
    with pytest.raises(ConfigError, match="not a database"):
        sql_tools(f"{tmp_path}/orders.csv")
