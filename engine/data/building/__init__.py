"""From rows or a grid to triangles: each figure is placed on the calendar, then cumulated, checked and paired."""
