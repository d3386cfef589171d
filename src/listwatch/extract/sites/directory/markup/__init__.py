"""The general reader of HTML indexes, which knows no server by name.

`reader` runs the steps in order. `lines` turns the page into blocks of lines, and `listing_block` each line into a row.
`columns` and `kinds` settle each row's size, time and kind. `choosing` picks the blocks that list the directory,
`recognition` and `completeness` decide whether they are a whole index, and `entries` makes the directory's rows.
"""
