# The sample carries its own threads. A real project needs no such file: threadkeeper finds the runtimes' threads.
threads:
  - runtime: claude-code
    path: threads/checkout.jsonl
  - runtime: codex
    path: threads/invoices.jsonl

# Lowered, so that threads this small are reported.
thresholds:
  thread_size_mb: 0.05
  compaction_count: 2
