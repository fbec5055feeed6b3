from tests.support.system import BINARY, run


def test_postgres_keeps_the_contract_that_sqlite_does(database):
    done = run(BINARY.with_name("server_test"), "--gtest_filter=StoreTest.*", env={"TEST_POSTGRES": database})
    assert "[       OK ] StoreTest." in done.stdout and "on PostgreSQL" in done.stdout
