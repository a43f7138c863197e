import pytest

from threadkeeper.runtimes.shared.transcripts.shell_writes import find_shell_writes

PATCH = "*** Begin Patch\n*** Update File: A.md\n@@\n old\n+Use tabs.\n*** Delete File: B.md\n*** End Patch"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("echo '- Use tabs.' >> A.md", [("A.md", "- Use tabs.")]),
        ('echo "a \\"b\\" > c">"my notes.md" 2>&1', [("my notes.md", 'a "b" > c')]),
        ("printf '%s\\n' '用中文' | sudo tee -a A.md B.md >/dev/null", [("A.md", "用中文"), ("B.md", "用中文")]),
        ("cat >> A.md <<'EOF'\nx > y\nit's\nEOF\necho done > B.md", [("A.md", "x > y\nit's\n"), ("B.md", "done")]),
        ("cat <<-EOF | tee A.md\n\tUse tabs.\n\tEOF", [("A.md", "\tUse tabs.\n")]),
        ("tee A.md <<< 'Use tabs.'", [("A.md", "Use tabs.")]),
        ("sed -i '' 's/npm/pnpm/' A.md", [("A.md", "s/npm/pnpm/")]),
        ("sed -E -i.bak -e 's/a/b/' -e '$a c' A.md", [("A.md", "s/a/b/\n$a c")]),
        ("cd docs && X=1 echo a > A.md; cp ../B.md .", [("docs/A.md", "a"), ("docs/B.md", "")]),
        ("mv draft.md A.md", [("A.md", "")]),
        ('echo a >> "$HOME/A.md"; echo b >> ~/B.md', [("../../A.md", "a"), ("../../B.md", "b")]),
        (["bash", "-lc", "echo a > A.md"], [("A.md", "a")]),
        (["pwsh.exe", "-Command", "Add-Content -Path A.md -Value 'Use tabs.'"], [("A.md", "Use tabs.")]),
        (["apply_patch", PATCH], [("A.md", "Use tabs.")]),
        (f"apply_patch <<'EOF'\n{PATCH}\nEOF", [("A.md", "Use tabs.")]),
        ("grep '>' A.md 2>/dev/null | sed -n 1p # > B.md", []),
        ('git commit -m "$(cat <<\'EOF\'\nSay "a > b" -> c\nEOF\n)"', []),
        ('[[ a > b ]] && echo x > "$OUTPUT" >&2', []),
        ("python - <<EOF\nprint(1 > 2)\nEOF", []),
        (["echo", "a", ">", "A.md"], []),
        ("echo 'unterminated > ", []),
    ],
)
def test_written_files_are_found(command, expected, home):
    directory = home / "work" / "shop"
    writes = find_shell_writes(command, str(directory), 7)
    assert [(write.path, write.text) for write in writes] == [
        (str((directory / path).resolve()), text) for path, text in expected
    ]
