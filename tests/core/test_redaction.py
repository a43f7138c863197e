import pytest

from threadkeeper.core.redaction import PLACEHOLDER, redact_secrets

# Made-up values, assembled so that secret scanners do not match this file.
BODY = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0xL5uR2"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("always use the key {} for staging", f"sk-ant-api03-{BODY}"),
        ("以后都用{}这个", f"sk-{BODY}"),
        ("push with {}", f"ghp_{BODY}"),
        ("the id is {}.", "AKIA" + "IOSFODNN7EXAMPLE"),
        ("bot {}", f"123456789:{BODY}"),
        ("slack: {}", f"xoxb-1234-{BODY}"),
        ("send {}", f"eyJ{BODY}.eyJ{BODY}.{BODY}"),
        ("use postgres://app:{}@db.internal/shop", "p@ss-word"),
        ("curl -H 'Authorization: Bearer {}'", BODY),
        ("the password is {}", "hunter2"),
        ("the password for the staging db is {}", "Tr0ub4dor&3"),
        ("my password is {}", "correct-horse-battery-staple"),
        ("数据库密码是{}，记住", "Abc12345"),
        ("密码：{}", "zhang@san"),
        ("export DB_PASSWORD={}", "swordfish"),
        ("AWS_SECRET_ACCESS_KEY={}", f"{BODY}/K7M"),
        ('{{"api_key": "{}"}}', "0f9e8d7c6b5a"),
        ("mysql --password {}", "s3cretvalue"),
        ("-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", BODY),
    ],
)
def test_secret_is_removed(template, secret):
    redacted = redact_secrets(template.format(secret))
    assert secret not in redacted
    assert PLACEHOLDER in redacted
    assert redact_secrets(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "A password is required for the admin page.",
        "The token is refreshed every 15 minutes.",
        "Read the token: $GITHUB_TOKEN",
        "api_key: OPENAI_API_KEY",
        "Set the password with os.environ['DB']",
        "Use the task-queue-with-a-long-name and sk-learn-compatible-estimators",
        "Revert commit 394f81fab87f71aa8938d91ff7a067c524ff344b",
        "Keep secrets in config/secrets.yaml",
        "See https://example.com:8080/docs",
        "密码必须加密保存",
        "The token budget is 2000",
    ],
)
def test_ordinary_text_is_unchanged(text):
    assert redact_secrets(text) == text
