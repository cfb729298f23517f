"""The `coursekit` command: start, hand in, release and grade."""

CELL_TIMEOUT = 120  # seconds


class UserError(Exception):
    """Something the user can put right. The command shows the message, and no traceback."""
