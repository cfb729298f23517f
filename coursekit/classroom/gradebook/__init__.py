"""From runs and typed marks to totals."""
