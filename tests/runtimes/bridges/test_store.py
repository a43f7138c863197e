import json
import sys

import pytest

from tests.support.bridge import STORE_CONFIG, Bridge
from tests.support.config import write_user_config
from threadkeeper.core.config import BookmarkStore
from threadkeeper.core.config_files import load_user_config
from threadkeeper.core.errors import ConfigError, ConflictError, UnreadableFileError
from threadkeeper.runtimes.bridges.store import get_bridge_principals, list_bridge_bookmarks

COMMAND_SCRIPT = """
import json, pathlib, sys
path = pathlib.Path(sys.argv[1])
if len(sys.argv) == 2:
    print(path.read_text())
else:
    path.write_text(json.dumps(json.loads(path.read_text()) | {sys.argv[2]: sys.argv[4]}))
"""


def create_sqlite_store(home):
    Bridge().set_thread_id("4242", "old")
    write_user_config(STORE_CONFIG)
    return load_user_config().bookmarks[0]


def create_json_store(home):
    (home / "state.json").write_text('{"chats": {"4242:main": {"resume": "old"}, "1": null}}', encoding="utf-8")
    return BookmarkStore(json="~/state.json", thread_path=("chats", "*", "resume"))


def create_command_store(home):
    (home / "state.json").write_text('{"4242:main": "old", "1": null}', encoding="utf-8")
    command = (sys.executable, "-c", COMMAND_SCRIPT, str(home / "state.json"))
    return BookmarkStore(list_command=command, replace_command=command)


def get_bookmark(store, thread_id="old"):
    [bookmark] = list_bridge_bookmarks([store, store])[thread_id]
    return bookmark


@pytest.mark.parametrize("create_store", [create_sqlite_store, create_json_store, create_command_store])
def test_swap_succeeds_only_with_the_expected_thread(home, create_store):
    store = create_store(home)
    assert get_bridge_principals([store]) == {"old": "4242:main"}
    bookmark = get_bookmark(store)
    bookmark.swap_thread_id("old", "new")
    with pytest.raises(ConflictError):
        bookmark.swap_thread_id("old", "newer")
    assert get_bridge_principals([store]) == {"new": "4242:main"}


def test_json_swap_changes_only_the_bytes_of_the_entry(home):
    template = (
        '\ufeff{{\r\n\t"past": ["old"], "active": {{"飞书:a.b": "s1"}},\r\n\t"sessions": {{"s1": {{"id": "{}"}}}} }}'
    )
    path = home / "state.json"
    path.write_bytes(template.format("old").encode())
    path.chmod(0o640)
    store = BookmarkStore(json=str(path), entry_path=("active", "*"), thread_path=("sessions", "{entry}", "id"))
    bookmark = get_bookmark(store)
    bookmark.swap_thread_id("old", "new")
    assert bookmark.principal == "飞书:a.b"
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (template.format("new").encode(), 0o640)


def test_wildcard_in_a_path_starts_the_key_and_never_yields_the_local_user(home):
    for name in ("research", "local"):
        (home / "[x]" / name).mkdir(parents=True)
        (home / "[x]" / name / "session.json").write_text(json.dumps({"id": f"{name}-id"}), encoding="utf-8")
    store = BookmarkStore(json="~/[x]/*/session.json", thread_path=("id",))
    assert get_bridge_principals([store]) == {"research-id": "research", "local-id": "bridge:local"}


def test_filter_and_order_select_one_row_and_a_referenced_column_is_refused():
    bridge = Bridge()
    bridge.execute_query("CREATE TABLE [my rows] (id TEXT PRIMARY KEY, user INTEGER, used INTEGER, active INTEGER)")
    bridge.execute_query("INSERT INTO [my rows] VALUES ('old', 7, 2, 1), ('older', 7, 1, 1), ('closed', 7, 3, 0)")
    store = BookmarkStore(
        sqlite=str(bridge.path),
        table="my rows",
        key_columns=("user",),
        thread_column="id",
        where={"active": 1},
        order_column="used",
    )
    get_bookmark(store).swap_thread_id("old", "new")
    bridge.execute_query("CREATE TABLE messages (session TEXT REFERENCES [my rows] ON DELETE CASCADE)")
    with pytest.raises(UnreadableFileError, match="`messages` references"):
        get_bookmark(store, "new").swap_thread_id("new", "newer")
    assert bridge.execute_query("SELECT id FROM [my rows] ORDER BY used") == [("older",), ("new",), ("closed",)]
    assert bridge.execute_query("PRAGMA journal_mode") == [("wal",)]


def test_caching_bridge_is_stopped_during_the_swap_and_started_even_after_a_conflict(home):
    create_json_store(home)
    script = "import sys; print(sys.argv[1], 'new' in open('state.json').read(), file=open('log', 'a'))"
    stop, start = ((sys.executable, "-c", script, name) for name in ("stop", "start"))
    store = BookmarkStore(
        json="~/state.json", thread_path=("chats", "*", "resume"), stop_command=stop, start_command=start
    )
    bookmark = get_bookmark(store)
    bookmark.swap_thread_id("old", "new")
    with pytest.raises(ConflictError):
        bookmark.swap_thread_id("old", "new")
    assert (home / "log").read_text(encoding="utf-8").splitlines() == [
        "stop False",
        "start True",
        "stop True",
        "start True",
    ]


def test_unreadable_store_is_reported_and_hides_no_other(home):
    valid = create_sqlite_store(home)
    (home / "broken.json").write_text("{", encoding="utf-8")
    invalid = [
        BookmarkStore(json="~/broken.json", thread_path=("id",)),
        BookmarkStore(sqlite="~/missing.db", table="t", key_columns=("k",), thread_column="v"),
        BookmarkStore(sqlite=valid.sqlite, table="sessions", key_columns=("typo",), thread_column="session_id"),
        BookmarkStore(list_command=(str(home / "missing"),), replace_command=("unused",)),
    ]
    messages = []
    assert get_bridge_principals([*invalid, valid], messages) == {"old": "4242:main"}
    assert len(messages) == len(invalid)
    assert not (home / "missing.db").exists()


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{table: t}", "exactly one of"),
        ("{sqlite: ~/a.db, table: t}", "also needs `key_columns`, `thread_column`"),
        ("{json: state.json, thread_path: [id]}", "absolute path"),
        ("{json: ~/a, thread_path: [id], stop_command: [x]}", "need each other"),
    ],
)
def test_incomplete_store_is_a_config_error(entry, cause):
    write_user_config(f"bookmarks:\n  - {entry}\n")
    with pytest.raises(ConfigError, match=f":2: .*{cause}"):
        load_user_config()
