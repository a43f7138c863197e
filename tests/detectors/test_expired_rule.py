import pytest

from tests.support.rules import NEUTRAL, ScriptedInference, detect_findings, summarize_warnings


@pytest.mark.parametrize(
    ("rule", "deadline"),
    [
        ("Skip the upload test until 2027-01-07.", "2027-01-07"),
        ("Pass `--offline` (valid through Mar 15, 2026).", "2026-03-15"),
        ("Don't deploy before 5 January 2026.", "2026-01-05"),
        ("For Q3 2026 only, log each job's cost.", "2026-09-30"),
        ("Show the banner from 2026-06-01 to 2026-06-30.", "2026-06-30"),
        ("Merge freeze: Dec 15–31, 2025.", "2025-12-31"),
        ("Use the mirror until the end of February 2026.", "2026-02-28"),
        ("No refactors until the big release ships, on 2026-04-02.", "2026-04-02"),
        ("Deploys are paused and resume on 3 June 2026.", "2026-06-03"),
        ("Don't delete logs until Sept. 5, 2026, because the audit was extended.", "2026-09-05"),
        ("I'm in Osaka 4–19 April 2026, so use Japan time.", "2026-04-19"),
        ("Use the mirror (expires at the end of H1 2026).", "2026-06-30"),
        ("Don't merge on 2026-10-14.", "2026-10-14"),
        ("Bis 15. Juni 2026 keine Deployments.", "2026-06-15"),
        ("Hasta el 30 de abril de 2026, usa el servidor de respaldo.", "2026-04-30"),
        ("2026年3月31日まで本番デプロイは禁止。", "2026-03-31"),
        ("2026 年第二季度内暂停升级依赖", "2026-06-30"),
        ("暂时走备用线路到 2026-05-01", "2026-05-01"),
        ("2026-05-20 版本上线之前不要升级依赖", "2026-05-20"),
        ("2026年3月底前发布都要审批", "2026-03-31"),
        ("【有效期至2026-04-30】任务提交到备用队列", "2026-04-30"),
        ("For the 2025 tax year only, add the allowance.", "2025-12-31"),
        ("试营业截至 2026 年 5 月 18 日，在此之前全场七折", "2026-05-18"),
        ("2026 年 10 月 1 日到 7 日不要提醒我", "2026-10-07"),
    ],
)
def test_past_deadline_is_reported(rule, deadline):
    (finding,) = detect_findings(f"- {rule}\n")
    assert (finding.kind, finding.fix.statements[0].text) == ("expired-rule", rule)
    assert deadline in finding.message.en


@pytest.mark.parametrize(
    "rule",
    [
        "Skip the upload test until 2027-01-08.",
        "Skip the upload test until January 2027.",
        "Skip the upload test until 02/01/2027.",
        "Skip the upload test until March 3.",
        "Skip the upload test until 2026-13-45.",
        "Frozen until 2026-01-01, extended to 2030-01-01.",
        "Wait until CI passes (added 2026-03-01).",
        "2026-03-01: Wait until CI passes.",
        "2026-03-01：合并之前先跑测试",
        "Since 2026-03-01, sign all commits.",
        "Invoices issued before 2026-01-01 have no tax.",
        "We used Heroku until March 2025.",
        "Until 2024, the project was called Lantern.",
        "Events from 2025-01-01 to 2025-03-31 are missing the region, so exclude them.",
        "The outage of 3–4 February 2026 came from a full disk.",
        "Until further notice (2026-05-02), no new vendors.",
        "2024 年 5 月至 2025 年 2 月的数据在旧库里",
        "Run `report --until 2026-01-01`.",
        "2025 年 6 月之前注册的用户没有手机号",
        "2026-08-02 之前这个钩子直接拒绝写入",
        "2026-05-18 前已存在的規則可以暫緩補上",
        "~~Skip the upload test until 2026-01-01.~~",
    ],
)
def test_future_ambiguous_or_descriptive_date_is_not_reported(rule):
    assert detect_findings(f"- {rule}\n") == []


def test_rule_with_a_sequel_is_not_offered_for_deletion():
    (finding,) = detect_findings("- Use the mirror until 2026-01-01, then use the registry.\n")
    assert finding.fix is None


def test_period_of_a_log_is_no_deadline():
    assert detect_findings("## Recent changes (2026-08-17 ~ 2026-09-10)\n- Streaming uses the pipeline.\n") == []


def test_expired_section_is_one_finding():
    assert summarize_warnings("## Freeze until 2026-05-01\n- No merges.\n- No upgrades.\n") == [("expired-rule", 2, 3)]


@pytest.mark.parametrize(
    ("rule", "durability", "is_expired"),
    [
        ("Skip the upload test until 2026-01-07.", 0.2, True),
        ("2024-09-01 之前金额以分为单位", 0.95, False),
        ("Use gate B during the roadworks (finish 18 October 2026).", 0.01, True),
        ("Use gate B during the roadworks (finish 18 October 2026).", 0.5, False),
        ("Use gate B during the roadworks (finish 18 October 2031).", 0.01, False),
        ("Use gate B during the roadworks (added 2026-10-18).", 0.01, False),
    ],
)
def test_the_model_tells_a_temporary_rule_from_a_dated_fact(rule, durability, is_expired):
    inference = ScriptedInference(("one", "other"), NEUTRAL)
    inference.score_durability = lambda texts: [durability] * len(texts)
    assert summarize_warnings(f"- {rule}\n", inference=inference) == [("expired-rule", 1)] * is_expired
