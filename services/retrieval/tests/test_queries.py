"""Only one SELECT runs, on DuckDB and on real databases. Their user owns everything, so no grant helps."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
import trustme

from citewell.codec import from_json, to_json
from citewell.errors import CitewellError, FailedPrecondition, InvalidArgument, NotFound, OutOfRange
from citewell.v1.data_sources_pb2 import DataSource
from citewell.v1.tables_pb2 import DescribeTablesRequest, Query, QueryTablesRequest
from citewell_retrieval.data import engine
from citewell_retrieval.data.databases.address import Address
from citewell_retrieval.data.databases.querying import DRIVERS
from citewell_retrieval.data.rows import Statement
from tests.support import databases
from tests.support.graphs import graph
from tests.support.outages import next_wait, success_of
from tests.support.relay import Relay
from tests.support.tool_server import ToolServer

SSN = "078-05-1120"
SET_UP = [
    "CREATE TABLE people (id int, name varchar(50), ssn varchar(20), pay decimal(8, 2), hired date)",
    (
        f"INSERT INTO people VALUES (1, 'Ada', '{SSN}', 10.5, '2030-01-31'), (2, "
        f"'O''Neil', NULL, 20.25, '2031-06-01')"
    ),
    "CREATE VIEW renamed AS SELECT ssn AS code FROM people",
]
WRITES = [
    "WITH gone AS (DELETE FROM people RETURNING *) SELECT * FROM gone",
    "WITH some AS (SELECT 1) DELETE FROM people",
    "SELECT * INTO copied FROM people",
    "SELECT * FROM people INTO OUTFILE '{folder}/out'",
    "SELECT 1; DELETE FROM people",
    "SELECT 'a\\'; DELETE FROM people; --'; DELETE FROM people",
    "COPY people TO '{folder}/out'",
    "COPY (SELECT 1) TO '{folder}/out'",
    "ATTACH '{folder}/out' AS other",
    "SELECT set_config('default_transaction_read_only', 'off', false)",
    "SELECT \"set_config\"('search_path', '', false)",
    "SELECT * FROM people FOR UPDATE",
    "DROP TABLE people",
    "EXPLAIN ANALYZE DELETE FROM people",
    "SELECT pg_read_file('{folder}/secret')",
    "SELECT load_file('{folder}/secret')",
    "SELECT * FROM read_text('{folder}/secret')",
    "SELECT * FROM '{folder}/secret'",
    "SELECT * FROM information_schema.tables",
]
PEEKS = [
    "SELECT * FROM people",
    "SELECT ssn AS x, concat(ssn, ''), reverse(reverse(ssn)) FROM people p",
    "SELECT x FROM (SELECT p.ssn AS x FROM PEOPLE p) q",
    "SELECT name FROM people WHERE ssn LIKE '078%'",
    "SELECT row_to_json(p) FROM people p",
    "SELECT c FROM people AS p (a, b, c)",
    "WITH x AS (SELECT * FROM people), people AS (SELECT 1) SELECT * FROM x",
    "WITH people AS (SELECT * FROM people) SELECT * FROM people",
    "SELECT * FROM (WITH people AS (SELECT 1 AS n) SELECT n FROM people) a, people",
    "SELECT (SELECT max(ssn) FROM public.people) UNION SELECT max(ssn) FROM people",
    "SELECT 1 /*!, (SELECT max(ssn) FROM people) */",
    'SELECT extract("day FROM now()), (SELECT max(ssn) FROM people), extract(day" FROM now())',
    (
        "SELECT CAST('a' AS CHAR CHARACTER SET `utf8), (SELECT max(ssn) FROM people), "
        "CAST('a' AS CHAR CHARACTER SET utf8`)"
    ),
    (
        "SELECT timestampdiff('day, now(), now()), (SELECT max(ssn) FROM people), "
        "timestampdiff(day', now(), now())"
    ),
    "SELECT * FROM renamed",
    "SELECT histogram_bounds FROM pg_stats",
    "SELECT query_to_xml('SELECT ssn FROM people', true, true, '')",
    "SELECT ('SELECT to_tsvector(ssn) FROM people'::text).ts_stat",
    "SELECT q.ts_stat FROM unnest(ARRAY['SELECT to_tsvector(ssn) FROM people']) q",
]


@pytest.fixture(scope="module", params=["postgres", "mariadb"])
def server(request, tmp_path_factory):
    with getattr(databases, request.param)(tmp_path_factory.mktemp(request.param)) as server:
        for sql in SET_UP:
            server.execute(sql)
        yield server


@pytest.fixture(scope="module")
def source(admin, server):
    fields = {"url": server.url, "password": server.password, "descriptions": {"People.pay": "An hour's."}}
    return admin.apply(
        DataSource(name=f"hr-{secrets.token_hex(4)}", masked_columns=["people.SSN"], **fields)
    )[0].name


@pytest.fixture(scope="module")
def sheets(admin, tmp_path_factory):
    (folder := tmp_path_factory.mktemp("sheets")).joinpath("people.csv").write_text(
        "id,team\n1,north\n2,south\n"
    )
    admin.add(name := f"teams-{secrets.token_hex(4)}", folder)
    return name


def query(client, sql, **fields):
    return to_json(
        client.tables.QueryTables(QueryTablesRequest(query=from_json(Query, {"sql": sql, **fields})))
    )


def refuses_every_write(client, folder, **where):
    (folder / "secret").write_text("of the host")
    for sql in WRITES:
        with pytest.raises((InvalidArgument, NotFound)):
            query(client, sql.format(folder=folder), **where)
    assert [path.name for path in folder.iterdir()] == ["secret"]
    assert query(client, "SELECT count(*) FROM people; -- all", **where)["rows"] == [[2]]


def test_writes_are_refused_on_spreadsheets(admin, sheets, tmp_path):
    refuses_every_write(admin, tmp_path, collections=[sheets])


def test_writes_are_refused_on_a_database(admin, source, tmp_path):
    refuses_every_write(admin, tmp_path, data_source=source)


def test_duckdbs_connection_refuses_them_by_itself(tmp_path):
    (tmp_path / "secret").write_text("of the host")
    for sql in (
        f"COPY (SELECT 1) TO '{tmp_path}/out'",
        f"FROM read_text('{tmp_path}/secret')",
        "SELECT 1; SELECT 2",
        "SET threads = 9",
    ):
        with pytest.raises(InvalidArgument):
            engine.run(Statement([sql], []), {}, {}, 1)


def test_a_databases_connection_refuses_them_by_itself(server):
    address = Address.of(server.url, server.password)
    for sql in (*WRITES[:3], WRITES[4], "DELETE FROM people", "DROP TABLE people"):
        with DRIVERS[address.dialect].connected(address) as fetch, pytest.raises(InvalidArgument):
            fetch(Statement([sql], []), 1)
    assert server.execute("SELECT count(*) FROM people") == [[2]]


def test_a_masked_column_cannot_be_read(admin, source):
    answered = 0
    for sql in PEEKS:
        try:
            said, answered = str(query(admin, sql, data_source=source)["rows"]), answered + 1
        except CitewellError as error:
            said = str(error)
        assert not any(part in said for part in ("078", "1120")), sql
    assert answered >= 8
    assert query(admin, PEEKS[3], data_source=source)["rows"] == []
    assert query(admin, PEEKS[0], data_source=source)["rows"][0] == [1, "Ada", "***", 10.5, "2030-01-31"]


def test_the_catalog_has_descriptions_and_profiles_but_none_of_a_masked_column(admin, source):
    [table] = admin.tables.DescribeTables(DescribeTablesRequest(data_sources=[source])).tables
    _, name, ssn, pay, _ = table.columns
    assert (pay.description, pay.least, pay.greatest, sorted(name.examples)) == (
        "An hour's.",
        "10.5",
        "20.25",
        ["Ada", "O'Neil"],
    )
    assert (ssn.masked, SSN in str(table), admin.get("DataSource", source).HasField("password")) == (
        True,
        False,
        False,
    )


def test_parameters_are_bound_and_sources_are_joined(admin, source, sheets):
    parameters = {
        "name": "O'Neil",
        "since": "2030-06-01",
        "ids": [1, 2],
        "trick": "' OR 1=1 -- \\",
        "least": 1.5,
    }
    sql = (
        "SELECT id, pay, ':name %s' AS text FROM people WHERE name IN (:name, :trick) AND hired "
        "> :since AND id IN (:ids) AND pay>:least"
    )
    assert query(admin, sql, data_source=source, parameters=parameters)["rows"] == [[2, 20.25, ":name %s"]]
    joined = query(
        admin,
        "SELECT team, sum(pay) * :least FROM people JOIN paid USING (id) GROUP BY team",
        collections=[sheets],
        subqueries=[{"name": "paid", "data_source": source, "sql": sql}],
        parameters=parameters,
    )
    assert joined["rows"] == [["south", 30.375]]
    with pytest.raises(InvalidArgument, match="no value for :name"):
        query(admin, sql, data_source=source)


def test_a_subquery_with_no_rows_keeps_its_types(admin, source, sheets):
    none = {"name": "paid", "data_source": source, "sql": "SELECT id, pay, hired FROM people WHERE id < 0"}
    sql = "SELECT sum(coalesce(pay, 0)), max(year(hired)), sum(paid.id) FROM people LEFT JOIN paid USING (id)"
    assert query(admin, sql, collections=[sheets], subqueries=[none])["rows"] == [[0, None, None]]


@pytest.mark.parametrize(
    ("sql", "constants"),
    [
        ("SELECT 4321 total, '7' FROM people", [7, 4321]),
        ("SELECT n FROM (SELECT abs(-43.5) AS n FROM people) q", [43.5]),
        ("SELECT count(1), sum(id * 100) FROM people WHERE id < 9 AND EXISTS (SELECT 1 FROM people)", []),
    ],
)
def test_a_result_names_the_numbers_that_its_sql_made_up(admin, source, sheets, sql, constants):
    for where in ({"collections": [sheets]}, {"data_source": source}):
        assert query(admin, sql, **where)["constants"] == constants


def test_only_verify_full_needs_a_known_certificate(tmp_path, monkeypatch):
    pem, other = tmp_path / "server.pem", tmp_path / "other.pem"
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    pem.chmod(0o600)
    trustme.CA().cert_pem.write_to_path(other)
    monkeypatch.setenv("PGSSLROOTCERT", str(other))  # as in a cluster, for Citewell's own database

    def encrypted(mode):
        with DRIVERS["postgres"].connected(
            Address.of(f"{server.url}?sslmode={mode}", server.password)
        ) as fetch:
            return fetch(
                Statement(["SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"], []), 1
            ).values

    options = "--ssl=on", f"--ssl_cert_file={pem}", f"--ssl_key_file={pem}"
    with databases.postgres(tmp_path, *options) as server, ThreadPoolExecutor() as threads:
        assert list(threads.map(encrypted, ["require", "disable"])) == [[(True,)], [(False,)]]
        with pytest.raises(FailedPrecondition, match="certificate"):
            threads.submit(encrypted, "verify-full").result()


def test_a_source_is_checked_when_it_is_saved_and_only_its_readers_query_it(
    admin, account, server, source, name
):
    with pytest.raises(FailedPrecondition, match="can't connect"):
        admin.apply(DataSource(name=name, url=server.url, password="wrong"))
    with pytest.raises(InvalidArgument, match=r"masked_columns has 'people\.snn'"):
        admin.apply(
            DataSource(name=name, url=server.url, password=server.password, masked_columns=["people.snn"])
        )
    with pytest.raises(NotFound):
        query(account().client, "SELECT 1", data_source=source)


def test_rows_and_memory_are_limited(admin, source):
    result = query(admin, "SELECT id FROM people ORDER BY id DESC", data_source=source, limit=1)
    assert (result["rows"], result["truncated"]) == ([[2]], True)


def test_duckdb_keeps_its_limits(admin):
    assert len(query(admin, "FROM range(1000000000)")["rows"]) == 1000
    with pytest.raises(OutOfRange, match="limit of 15 MB"):
        query(admin, "SELECT repeat('x', 1000000) FROM range(100)")
    with pytest.raises(OutOfRange, match="memory"):
        query(admin, "SELECT len(list(repeat('x', 1000) || range)) FROM range(5000000)")


@pytest.mark.parametrize(
    ("where", "parameters", "count"),
    [
        ("id NOT IN (:ids)", {"ids": []}, 2),
        ("id IN (:ids)", {"ids": []}, 0),
        (":name IS NULL OR name = :name", {"name": None}, 2),
        (":name IS NOT NULL AND name = :name", {"name": "Ada"}, 1),
        ("round(pay, :places) = 20.3", {"places": 1}, 1),
    ],
)
def test_parameters_mean_what_they_say(admin, source, where, parameters, count):
    sql = f"SELECT count(*) FROM people WHERE {where}"
    assert query(admin, sql, data_source=source, parameters=parameters)["rows"] == [[count]]


def test_a_pattern_is_matched_in_the_databases_own_way(admin, server, source):
    matches = "~" if server.url.startswith("postgres") else "REGEXP"
    assert query(admin, f"SELECT id FROM people WHERE name {matches} '^A'", data_source=source)["rows"] == [
        [1]
    ]


def test_a_mask_holds_for_a_table_that_inherits(admin, name, tmp_path):
    with databases.postgres(tmp_path) as server:
        for sql in (
            SET_UP[0],
            "CREATE TABLE staff () INHERITS (people)",
            SET_UP[1].replace("people", "staff"),
        ):
            server.execute(sql)
        admin.apply(
            DataSource(name=name, url=server.url, password=server.password, masked_columns=["people.ssn"])
        )
        assert query(admin, "SELECT DISTINCT ssn FROM staff", data_source=name)["rows"] == [["***"]]


def test_a_query_node_waits_for_its_database(admin, name, server, workflow):
    port = urlsplit(server.url).port
    with Relay(port) as relay:
        url = server.url.replace(f"127.0.0.1:{port}", relay.address)
        admin.apply(DataSource(name=name, url=url, password=server.password))
        with ToolServer() as closed:
            relay.targets = [closed.server_port]
        count = {"query": {"data_source": name, "sql": "SELECT count(*) FROM people", "save_as": "count"}}
        events = admin.events(admin.run(workflow(graph(count=count)), wait=False).id)
        assert "can't connect" in next_wait(events).error
        relay.targets = [port]
        success_of(events)
