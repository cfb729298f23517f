"""From runs and typed marks to totals, and who is held back.

store      the one SQLite file: revisions, submissions, the roster, and all that people type
row        a submission with its marks, and whether each counts
roster     who is in the class
owners     whose each row is
newer      who has handed in to Moodle since the download
gate       whether a row may be uploaded
folder     a marks folder, by which the commands and the browser reach all of these
entry      entering a run or a revision
work       a student's cells, as a marker or the student is shown them
tables     CSV files as spreadsheets save them
columns    a row as a line of grades.csv
edits      what a person typed in such a line
sheet      grades.csv
"""
