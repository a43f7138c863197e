"""`python -m threadkeeper.worker [LOCK_DESCRIPTOR]`, as `spawn_worker` starts it."""

from threadkeeper.worker.main import main

main()
