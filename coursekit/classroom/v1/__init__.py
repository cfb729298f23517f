"""All that serves only format version 1.

worked   notebooks 01 to 05 as an edition, or as a hand-in
data     whether its work was done on the data that was set
files    the folder that its edition needs
calls    functions of version 1 that no command uses
"""
