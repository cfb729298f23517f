"""From a user's file to training points or a DataFrame, in this order.

files       bytes -> text, or a workbook's rows
source      a file and a choice of sheet -> lines
splitting   lines -> rows of cells
header      where the data starts, and which line names its columns
sheet       a file -> its cells -> a table
values      a table's chosen columns -> numbers and classes
datafiles   read_points, which chooses the columns by its arguments
frames      read_table, which takes every column

cells and table hold what these share, and shipped knows the assignment's own data.
"""
