"""All that serves only format version 2, which stored no release as such.

solutions   the release, put together from what a solutions folder holds
marks       the same from a marks folder, and its records
"""

# Its checks have no report to give, so their note is all that there is to go by.
OTHER_ENERGY = "Note: E is no longer the loss"
