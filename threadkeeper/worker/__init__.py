"""The background process that drains the job queue."""
