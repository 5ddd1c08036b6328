"""From bytes to tables: text, workbooks, Parquet, numbers, dates, and finding grids."""
