"""The frame of report.html, and the parts that several commands' sections share."""
