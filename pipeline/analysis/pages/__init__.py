"""Gathers what the HTML pages show: the commands' own results, and the figures of sql/pages/."""
