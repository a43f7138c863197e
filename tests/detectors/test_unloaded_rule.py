from tests.support.instructions import collect_findings, write_files


def test_finding_cites_the_line_and_keeps_its_id_when_the_line_moves(workspace):
    write_files(workspace, {"CLAUDE.md": "@a.md\n@b.md"})
    before = collect_findings(workspace, "unloaded-rule")
    write_files(workspace, {"CLAUDE.md": "# Title\n\n@a.md\n@b.md"})
    after = collect_findings(workspace, "unloaded-rule")
    assert [finding.id for finding in after] == [finding.id for finding in before]
    assert [(finding.severity, finding.evidence[0].line, finding.evidence[0].quote) for finding in after] == [
        ("warning", 3, "@a.md"),
        ("warning", 4, "@b.md"),
    ]


def test_separately_maintained_agents_file_is_a_hint(workspace):
    write_files(
        workspace, {name: "".join(f"- {name[0]} {n}\n" for n in range(30)) for name in ("AGENTS.md", "CLAUDE.md")}
    )
    assert [finding.severity for finding in collect_findings(workspace, "unloaded-rule")] == ["hint"]


def test_file_that_is_not_utf8_is_reported_once_with_its_cause(workspace):
    write_files(workspace, {"AGENTS.md": "规则".encode("gbk")})
    (finding,) = collect_findings(workspace, "unloaded-rule")
    assert "not valid UTF-8" in finding.message.en
