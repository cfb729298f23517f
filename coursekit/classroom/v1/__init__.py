"""All that serves only format version 1."""
