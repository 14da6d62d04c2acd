"""HTML pages. Python fills templates/ with text and tables, and the scripts of static/ draw the charts."""
