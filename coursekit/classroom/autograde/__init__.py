"""From a submission to a confined run, and to what each check gave.

restore       a student's work, set into a fresh copy of the edition
given         the modules that came with it
confine       the sandbox: what a run can see and change
guard         what a run's own Python refuses
watch         the limits on memory and scratch space
runner        running it
differences   whether a cell's saved output and its rerun's differ
evidence      what the saved notebook and the rerun show together
assess        one attempt, taken through all that
"""
