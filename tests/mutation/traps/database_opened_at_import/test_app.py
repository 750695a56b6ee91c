import sqlite3

from app import many

DATABASE = sqlite3.connect("seen.db")
DATABASE.execute("create table seen (n unique)")


def test_once():
    with DATABASE:
        DATABASE.execute("insert into seen values (1)")
    assert not many(1)
