"""`python -m coursekit`, for folders where the command is not installed."""

from coursekit.classroom.cli import main

raise SystemExit(main())
