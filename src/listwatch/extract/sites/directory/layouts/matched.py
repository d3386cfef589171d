"""A page whose rows were matched by shape: what of it the general reader must see, and joining the two readings."""

from collections.abc import Hashable, Set
from itertools import compress, pairwise, takewhile

from listwatch.extract.sites.directory.index import Rows
from listwatch.extract.sites.directory.layouts.shapes import PageMatches, Slot
from listwatch.extract.sites.directory.layouts.values import read_values
from listwatch.extract.sites.directory.markup.columns import too_small_for_archives


class MatchedPage:
    """A row's position is its place among the matched rows."""

    def __init__(self, matches: PageMatches) -> None:
        self._matches = matches
        self._count = len(matches.rows)
        #: The rows that matched a shape, and that only the general reader may read.
        self._set_aside: set[int] = set()
        self._rows = Rows.of(())
        positions: list[int] = []
        for own in matches.by_shape:
            rows, unclear = read_values(own)
            if positions:
                self._rows.extend(rows)
            else:
                self._rows = rows
            positions += own.positions
            self._set_aside.update(own.positions[number] for number in unclear)
        if len(matches.by_shape) > 1:
            self._rows = self._rows.picked(sorted(range(self._count), key=positions.__getitem__))
        self.names = set(self._rows.name)

    @property
    def is_usable(self) -> bool:
        """Whether there are rows, each with a name of its own."""
        return 0 < self._count == len(self.names)

    @property
    def is_one_run(self) -> bool:
        """Whether the rows follow each other with nothing between them, and none is set aside."""
        return not self._set_aside and not any(self._matches.between[1:-1])

    def sizes_may_be_counts(self) -> bool:
        """Whether the general reader could take the sizes for row numbers or a counter, if no heading names them."""
        rows = self._rows
        if any(rows.size_slack):
            return False
        in_table = self._matches.rows[0][:3].lower() == "<tr"
        if in_table and too_small_for_archives(zip(rows.name, rows.size, strict=True)):
            return True
        if not any(own.shape.has_size_before(Slot.LABEL if in_table else Slot.DAY) for own in self._matches.by_shape):
            return False
        sizes = [size for size in rows.size if size is not None]
        return all(0 < later - size <= self._count for size, later in pairwise(sizes))

    def links_left(self) -> int:
        """About how many links the page has outside the matched rows."""
        return sum(text.count("<a") + text.count("<A") for text in filter(None, self._matches.between))

    def frame_texts(self) -> list[str]:
        """The text before the rows, the text after them, and how their links start."""
        folders = [own.texts[Slot.FOLDER][0] for own in self._matches.by_shape if Slot.FOLDER in own.texts]
        return [self._matches.between[0], self._matches.between[-1], *folders]

    def traits(self) -> list[Hashable]:
        """What the general reader's view of the frame may depend on, of the rows within it."""
        shapes = [(own.shape, own.positions[0] == 0) for own in self._matches.by_shape]
        return [*shapes, self._count > 1, any(self._rows.size_slack)]

    def set_aside_sizes(self, sizes: Set[int | None]) -> bool:
        """Leave the files that have one of these sizes to the general reader. Returns whether any was not yet.

        A size of 0 counts only at the head of the list.
        """
        before, rows = len(self._set_aside), self._rows
        if not sizes or sizes.isdisjoint(rows.size):
            return False
        doubtful = list(compress(range(self._count), map((sizes - {0}).__contains__, rows.size)))
        if 0 in sizes:
            doubtful += takewhile(lambda position: rows.size[position] == 0, range(self._count))
        self._set_aside.update(position for position in doubtful if not rows.is_directory[position])
        return len(self._set_aside) > before

    def _witnesses(self) -> list[int]:
        """The rows that the general reader is to see: both ends of each run, and one of each shape.

        A row that is set aside ends a run too, and is among them.
        """
        kept = {own.positions[0] for own in self._matches.by_shape} | {0, self._count - 1}
        for after_text in compress(range(self._count), self._matches.between):
            kept.update((after_text - 1, after_text))
        for position in self._set_aside:
            kept.update((position - 1, position, position + 1))
        return sorted(position for position in kept if 0 <= position < self._count)

    def reduced(self) -> str:
        """The page without the matched rows, but for the witnesses."""
        between, rows = self._matches.between, self._matches.rows
        return "".join([*(between[position] + rows[position] for position in self._witnesses()), between[-1]])

    def rows_in(self, directory: str) -> Rows:
        """The matched rows, given that their links lead into `directory`."""
        return self._rows._replace(url=[directory + segment for segment in self._rows.url])

    def merged_into(self, general: Rows) -> Rows | None:
        """The general reader's rows of the reduced page, with those that were left out. None if a witness differs."""
        found_at = {name: number for number, name in enumerate(general.name)}
        kept = self._witnesses()
        checked = [position for position in kept if position not in self._set_aside]
        numbers = [found_at.get(self._rows.name[position], -1) for position in checked]
        if -1 in numbers or numbers != sorted(numbers):
            return None
        own = self._with_addresses(general, dict(zip(checked, numbers, strict=True)))
        if own is None or own.picked(checked) != general.picked(numbers):
            return None
        if len(general.name) == len(checked) == len(kept):
            return own
        # Positions in the two sets of rows, laid end to end.
        left_out = {found_at.get(own.name[it]): range(it + 1, after) for it, after in pairwise(kept) if after > it + 1}
        order: list[int] = []
        for number in range(len(general.name)):
            order.append(self._count + number)
            order += left_out.get(number, ())
        both = Rows.of(())
        both.extend(own)
        both.extend(general)
        merged = both.picked(order)
        return merged if len(set(merged.name)) == len(merged.name) else None

    def _with_addresses(self, general: Rows, found_at: dict[int, int]) -> Rows | None:
        """The matched rows, each shape's links starting as the general reader has it for a witness of that shape."""
        urls = self._rows.url.copy()
        for own in self._matches.by_shape:
            witness = next((position for position in own.positions if position in found_at), None)
            if witness is None:
                if not self._set_aside.issuperset(own.positions):
                    return None
                continue
            start = general.url[found_at[witness]].removesuffix(urls[witness])
            for position in own.positions:
                urls[position] = start + urls[position]
        return self._rows._replace(url=urls)
