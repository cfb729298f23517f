"""From runs and typed marks to totals, and who is held back.

course     the marks folder's own store
database   nbgrader's gradebook within it
results    one row's marks, and the check that each must pass
entry      entering a run or a revision without losing what was typed
work       a student's cells, as a marker or the student is shown them
tables     CSV files as spreadsheets save them
roster     who is in the class
gate       whose each row is, and whether it may be uploaded
merge      what a person typed, in any copy of a row
sheet      grades.csv
"""
