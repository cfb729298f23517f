"""Holding the numbers that a text quotes to computed ones."""

import re


def holds(text, values, form):
    """Whether each value stands in the text as a whole number, when it is written in this form."""
    return set(re.findall(r"\d+(?:\.\d+)?", text)) >= {format(value, form) for value in values}
