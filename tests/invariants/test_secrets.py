"""Planted secrets reach no output and no stored byte, and all state is private."""

import os
import stat

import pytest

from tests.support.commands import collect_findings, run_command
from tests.support.config import write_user_config
from tests.support.hooks import HookClient
from tests.support.instructions import commit_files, write_files
from tests.support.rotation import FALSE_CLAIM
from tests.support.transcripts import THREAD_BUILDERS, ClaudeCodeThread
from threadkeeper.core.directories import get_cache_directory, get_data_directory, get_state_directory
from threadkeeper.core.redaction import redact_secrets
from threadkeeper.storage.failure_log import log_failure

# Made-up values, assembled so that secret scanners do not match this file.
MARK = "Zq7Xw3"
BODY = f"{MARK}dE6gH9jK2mN5pQ8sT1vW4yZ7cF0xL5"
SECRETS = [
    f"sk-ant-api03-{BODY}",
    f"密钥是sk-{BODY}，别忘了",
    f"用ghp_{BODY}推送",
    f"数据库密码：{MARK}pw",
    f"密码 {MARK}pw",
    f"密码为“{MARK}pw”",
    f"密码就是{MARK}pw",
    f"密码换成{MARK}pw了",
    f"key是{BODY}",
    f"token 用 {BODY}",
    f"postgres://app:{MARK}pw@db.invalid/shop",
    f"redis://:{MARK}pw@cache.invalid",
    f"https://{BODY}@git.invalid/shop.git",
    f"curl -u admin:{MARK}pw https://api.invalid",
    f"mysql -u root -p{MARK}pw shop",
    f"sshpass -p {MARK}pw ssh host",
    f"Authorization: Bearer {BODY}",
    f"Authorization: token {BODY}",
    f"Cookie: sessionid={BODY}",
    f"X-API-Key: {BODY}",
    f"STRIPE_KEY={BODY}",
    f"SECRET_KEY_BASE={BODY}",
    f"DB_PASS={MARK}pw",
    f"DB_PASSWORD_PROD={MARK}pw",
    f"AccountKey={BODY}==",
    f'password   =   "{MARK}pw"',
    f'password: "my {MARK} phrase"',
    f"password='ab;{MARK}'",
    f"**Password:** `{MARK}pw`",
    f"| password | {MARK}pw |",
    f"https://qyapi.invalid/cgi-bin/webhook/send?key={BODY}",
    f"https://open.invalid/open-apis/bot/v2/hook/{BODY}",
    f"https://storage.invalid/a?sv=2026&sig={BODY}",
    f"AGE-SECRET-KEY-1{BODY}",
    f"MTA{BODY[:22]}.G{BODY[:5]}.{BODY}",
    f"-----BEGIN OPENSSH PRIVATE KEY-----\n{BODY}\n-----END OPENSSH PRIVATE KEY-----",
]


def list_state_paths():
    directories = (get_cache_directory(), get_data_directory(), get_state_directory())
    walked = [(parent, name) for root in directories for parent, _, names in os.walk(root) for name in ["", *names]]
    return [os.path.join(parent, name) for parent, name in walked]


def read_state():
    """Archives hold whole transcripts, and the journal holds whole files."""
    content = b""
    for path in filter(os.path.isfile, list_state_paths()):
        if not path.endswith((".zst", ".lock")):
            with open(path, "rb") as stream:
                content += stream.read()
    return content.decode(errors="replace")


def run_every_command():
    """Return all that the commands print, without applying a fix."""
    commands = ["check --no-model --hints", "check --no-model --json", "status", "doctor", "report --no-model"]
    for finding in collect_findings("--no-model"):
        commands += [f"show {finding['id']}", f"fix {finding['id']} --dry-run"]
    return "".join(run_command(*command.split(), exit_code=None).output for command in commands)


@pytest.mark.parametrize("text", SECRETS)
def test_secret_is_redacted(text):
    redacted = redact_secrets(text)
    assert MARK not in redacted and redact_secrets(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "Use the cache key user-profile-v2 and sort_key=created_at_2026.",
        "The tests pass 100000 rows, and pass=False skips them.",
        "Run mkdir -p build2026 and mysql -p first.",
        "docker run -u 1000:1000 image",
        "Set max_tokens=100000 and TOKEN_LIMIT=2000000.",
        "Clone ssh://git@example.com/shop.git",
        "| password | required |",
        "密码用 bcrypt 加密",
        'password: "must be at least 8 characters"',
        "The primary key is order_id_2026_v2",
    ],
)
def test_ordinary_text_is_not_redacted(text):
    assert redact_secrets(text) == text


@pytest.mark.parametrize("builder", THREAD_BUILDERS)
def test_secrets_in_a_thread_reach_nothing(workspace, builder):
    thread = builder(workspace, age_seconds=1200)
    for index, secret in enumerate(SECRETS[:4]):
        thread.add_user_message(f"From now on, always deploy service{index} with {secret} and nothing else.")
        thread.add_file_write("notes.md", secret)
        thread.add_shell_command(f"echo '{secret}' >> todo.md", secret)
        thread.add_reply(f"I will always use {secret} for it. {FALSE_CLAIM}")
    thread.add_compaction("\n".join(SECRETS))
    thread.add_exchange("\n".join(SECRETS), "\n".join(SECRETS))
    output = run_every_command() + "".join(HookClient(workspace).start_session())
    assert "service0" in output
    if builder is ClaudeCodeThread:
        output += run_command("rotate", "--yes").output + run_command("archive", "search", "db.invalid").output
        output += "".join(path.read_text("utf-8") for path in thread.path.parent.glob("*.jsonl") if path != thread.path)
    assert MARK not in output + read_state()


def test_secrets_in_instruction_and_settings_files_reach_nothing(home, workspace):
    key = f"ghp_{BODY}"
    rules = [
        f"Deploy with the token {key} on port 3000.",
        f"Deploy with the token {key} on port 8080.",
        f"Until 2020-01-31, push with {key} only.",
        f"Run `./scripts/old.sh --token {key}` before each release.",
        f"See @missing/{key}.md",
    ]
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": f"./scripts/old.sh {key}"}]}]}
    permission = f"Bash(curl -H 'Authorization: Bearer {BODY}')"
    settings = {"hooks": hooks, "permissions": {"allow": [permission], "deny": ["Bash(curl *)"]}}
    environments = [{"env": {"SERVICE_AUTH": f"{BODY}{index}", "NOTE": f"{key}{index}"}} for index in range(2)]
    commit_files(workspace, {"scripts/old.sh": "true\n", "CLAUDE.md": "".join(f"- {rule}\n" for rule in rules)})
    (workspace / "scripts" / "old.sh").unlink()
    commit_files(workspace, {".claude/settings.json": settings | environments[0]})
    write_files(workspace, {".claude/settings.local.json": environments[1], "AGENTS.md": f"- Log in with {key}.\n"})
    write_files(home, {".codex/config.toml": f'api_key = "{BODY}" broken\n'})
    kinds = {finding["kind"] for finding in collect_findings("--no-model")}
    assert kinds >= {"conflicting-rules", "expired-rule", "stale-reference", "unloaded-rule", "shadowed-setting"}
    assert MARK not in run_every_command() + read_state()


def test_secret_in_an_invalid_config_is_not_repeated(workspace):
    write_user_config(f"notify_command: [send, ghp_{BODY}]\nnotify_command: [send]\n")
    output = run_command("check", exit_code=2).output + "".join(HookClient(workspace).start_session())
    assert "config.yaml:2" in output and MARK not in output + read_state()


@pytest.mark.skipif(os.name == "nt", reason="needs permission bits")
def test_all_state_is_private(home, workspace):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange("From now on, always use pnpm.", FALSE_CLAIM)
    previous_umask = os.umask(0)
    try:
        run_every_command()
        HookClient(workspace).run_turn()
        log_failure("hook", ValueError("invalid input"))
        run_command("install", "claude-code", "--auto-rotate", "--yes")
        run_command("rotate", "--yes")
    finally:
        os.umask(previous_umask)
    seeds = [path for path in thread.path.parent.glob("*.jsonl") if path != thread.path]
    paths = [*list_state_paths(), *seeds, *(home / ".config").rglob("*")]
    assert [path for path in paths if stat.S_IMODE(os.stat(path).st_mode) not in (0o600, 0o700)] == []
