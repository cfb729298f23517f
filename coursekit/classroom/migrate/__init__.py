"""From each earlier format to the next. Only the commands call these, as old things come in."""
