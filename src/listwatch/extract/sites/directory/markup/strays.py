"""Taking out of a list the rows that are not the directory's: breadcrumbs, and links that do not fit the others."""

from collections import Counter

from listwatch.extract.sites.directory.markup.records import Ancestors, BlockRows, ListedRow
from listwatch.extract.sites.directory.place import Place, Target


def drop_breadcrumbs(reading: BlockRows, ancestors: Ancestors) -> None:
    """Make noise of the rows that lead to a directory above the others."""
    rows, reading.rows = reading.rows, []
    for row in rows:
        is_full_row = row.named and row.cells
        if not row.opaque and not is_full_row and ancestors.include(row.target):
            reading.noise.append((row.target.name, "a link to a directory above"))
        else:
            reading.rows.append(row)


def drop_strays(reading: BlockRows, place: Place, *, has_header: bool) -> None:
    """Take out the rows whose links do not fit those of the others, and file each as unreadable, outside or prose."""
    links = _UsualLinks(reading, place, has_header=has_header)
    rows, reading.rows = reading.rows, []
    for row in rows:
        if links.fit(row):
            reading.rows.append(row)
        elif row.opaque or links.may_be_lost_subdirectory(row):
            reading.unreadable.append(row.target.name)
        elif row.cells or (links.any_inside and reading.is_list):
            reading.outside.append(row.target.name)
        else:
            reading.prose.append(row.target.name)


class _UsualLinks:
    """Where the links of a list lead, as the measure of each one."""

    def __init__(self, reading: BlockRows, place: Place, *, has_header: bool) -> None:
        rows = reading.rows
        self._place = place
        self._has_parent = reading.has_parent
        self._is_framed = reading.is_list or reading.has_parent or has_header
        self.any_inside = any(row.target.inside for row in rows)
        #: The values of `is_directory` among the rows whose address holds their name.
        self._kinds_by_name = {row.is_directory for row in rows if not row.opaque}
        directories = [row.target for row in rows if row.is_directory]
        self._subdirectories = {(*place.path, target.name) for target in directories if target.inside}
        parents = Counter(target.parents for target in directories if target.key is None)
        self._usual_parents = parents.most_common(1)[0][0] if parents else None
        # A table of topics or of members has links, dates and counts too.
        self._lists_files = any(
            row.has_extension or row.is_directory or (row.size and row.size.has_unit) for row in rows
        )

    def fit(self, row: ListedRow) -> bool:
        target = row.target
        if row.opaque:
            is_entry = row.has_extension or row.is_directory or (row.size is not None and self._lists_files)
            return is_entry and row.is_directory not in self._kinds_by_name
        if target.inside or row.shows_path:
            return True
        if target.key is not None:
            return (target.own_host or bool(row.cells)) and (row.named or self._lists_files)
        return self._directory_elsewhere_fits(target) if row.is_directory else self._file_elsewhere_fits(row)

    def may_be_lost_subdirectory(self, row: ListedRow) -> bool:
        """Whether a row that does not fit looks like a subdirectory's, in a list that links no other."""
        return row.is_directory and bool(row.cells) and row.target.own_host and not self._subdirectories

    def _file_elsewhere_fits(self, row: ListedRow) -> bool:
        """A file may be served from another host or under another prefix."""
        if row.cells and (self._lists_files or self._has_parent):
            return True
        path = self._place.path
        is_in_namesake = bool(path) and row.target.parents[-1:] == path[-1:]
        looks_like_file = row.has_extension or (self._has_parent and not self.any_inside)
        return is_in_namesake or (self._is_framed and looks_like_file)

    def _directory_elsewhere_fits(self, target: Target) -> bool:
        """A directory may lie in an unfolded subdirectory, or be linked under a prefix that all directories have."""
        if target.own_host and target.parents[: len(self._place.path) + 1] in self._subdirectories:
            return True
        if self._subdirectories or target.parents != self._usual_parents:
            return False
        return not self.any_inside or (target.own_host and _has_another_prefix(target, self._place))


def _has_another_prefix(target: Target, place: Place) -> bool:
    """Whether a link leads into the directory by a longer path, as "/index.php/pub/sub" does from "/pub/"."""
    parents = iter(target.parents)
    return len(target.parents) > len(place.path) and all(name in parents for name in place.path)
