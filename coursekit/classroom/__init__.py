"""The `coursekit` command: start, hand in, release and grade."""
