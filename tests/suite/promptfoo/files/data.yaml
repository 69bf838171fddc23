size: 1.50
open: True
