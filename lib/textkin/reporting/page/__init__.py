"""report.html: one page that holds its own data, styles and scripts."""
