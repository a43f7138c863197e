"""`threadkeeper watch`: notices file changes, has the worker check them, and notifies the user."""
