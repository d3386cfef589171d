"""The fast way to read an HTML index: by what earlier rows and pages of the same site looked like.

`learning` makes a shape of a row that the general reader has read. `shapes` joins all shapes in one pattern, and
`values` turns what that matches into rows. `reader` gives the rest of the page to the general reader, and `matched`
checks that the two agree.
"""
